"""Counting objects that cross lines, and that enter and leave zones."""
