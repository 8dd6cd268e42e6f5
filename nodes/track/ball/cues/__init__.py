"""The kinds of evidence for a ball, one to a module."""
