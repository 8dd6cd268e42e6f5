"""What holds for one node wherever it runs: its declared parameters, ports and hooks, and the checks on its results."""
