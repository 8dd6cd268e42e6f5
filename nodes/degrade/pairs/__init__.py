"""Writing a data set of pairs to disk."""
