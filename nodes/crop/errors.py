"""What the crop scorer raises."""


class CropError(ValueError):
    """An image, box, model or backbone that cannot be used. The message says what to do."""
