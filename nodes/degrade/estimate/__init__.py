"""Measuring a camera from its photos: the blur kernel and the noise that the `realsr` recipe applies."""
