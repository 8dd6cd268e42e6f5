"""Judging a path by what comes next."""
