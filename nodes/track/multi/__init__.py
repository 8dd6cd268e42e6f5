"""Follow any number of detected objects. `tracker.ObjectsTracker` is the way in."""
