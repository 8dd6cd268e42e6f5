"""Particle-filter trackers. `ball`, `object` and `blob` share the particle set, life cycle and settings here."""
