"""Find and follow a ball with a particle filter. `tracker.BallTracker` is the way in; see docs/tracking.md."""
