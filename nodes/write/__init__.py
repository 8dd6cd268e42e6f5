"""The nodes that write or send results, one to a file."""
