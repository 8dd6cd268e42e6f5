"""Multi-object tracking by detection. Start at `tracker.MultiObjectTracker`."""
