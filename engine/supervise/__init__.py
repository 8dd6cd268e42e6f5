"""Bringing a plan's processes up, keeping them going and ending them, on one host or several."""
