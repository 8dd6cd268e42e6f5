"""Plumbing that the engine and the nodes share. It imports nothing else of either."""
