"""Find and follow balls unaided. `tracker.BallTracker` is the way in."""
