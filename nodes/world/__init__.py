"""From pixels to metres: lenses, the floor, and what each object did there."""
