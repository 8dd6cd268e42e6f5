"""The benchmark beside the peers: `python -m tools.bench`."""
