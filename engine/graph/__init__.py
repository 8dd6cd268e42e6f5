"""From a pipeline file to a checked, immutable graph."""
