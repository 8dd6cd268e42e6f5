"""Building blocks that several subjects share."""
