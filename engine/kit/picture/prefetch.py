"""Making a picture's forms on its source's thread, before the nodes ask for them.

The pixels are still in that core's cache, and the nodes' thread is mostly the busier one.
"""

from collections import Counter

from engine.kit.picture.forms import FormName, Picture

PERIOD = 72
"""Pictures. The demand is counted afresh over so many, which is more than are in flight."""
MIN_DEMAND = 0.7
"""Uses per picture. A form that is used less, as by a detector that skips frames, is left to its user."""
_METHODS = ("reduced", "sampled")


class Prefetcher:
    """For the pictures of one source. It changes when a form is made, and never what it holds."""

    def __init__(self) -> None:
        self._requests = Counter[FormName]()
        self._wanted: list[FormName] = []
        self._count = 0

    def prepare(self, picture: Picture) -> None:
        """Make the forms that were used of the last pictures, and count this one's uses."""
        self._count += 1
        if self._count % PERIOD == 0:
            requests = dict(self._requests)
            self._requests.clear()
            self._wanted = [name for name, uses in requests.items() if uses >= MIN_DEMAND * PERIOD]
        for method, *arguments in self._wanted:
            if method in _METHODS:
                getattr(picture, method)(*arguments)
        picture.requests = self._requests
