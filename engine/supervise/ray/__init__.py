"""Launching a run's hosts as the actors of a Ray cluster."""
