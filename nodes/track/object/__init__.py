"""Follow any object from a box. `tracker.ObjectTracker` is the way in."""
