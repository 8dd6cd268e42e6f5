"""The vision nodes, one package per subject. Their algorithms take and return NumPy arrays."""
