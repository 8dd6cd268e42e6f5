"""Basketball shots from a ball's track: each one's release, its flight in three dimensions, and its outcome."""
