"""Cameras, network streams and standard input."""
