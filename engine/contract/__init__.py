"""What holds for one node, wherever it runs: its declared parameters and ports, and its results."""
