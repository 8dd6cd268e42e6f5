"""Masks and blobs by colour."""
