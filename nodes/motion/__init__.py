"""What moves before a fixed camera, by background subtraction."""
