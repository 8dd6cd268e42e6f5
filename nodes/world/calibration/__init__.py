"""Finding a lens from pictures of a printed board."""
