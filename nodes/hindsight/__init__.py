"""Offline smoothing of a ball's path, with the help of later frames."""
