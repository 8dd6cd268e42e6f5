"""A bounded buffer of the most recent frames, or of whatever was derived from them."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")


class RecentFrames(Generic[Item]):
    """Items in order of time, oldest first. An item from before the newest one empties the buffer.

    Args:
        seconds: How far back to reach. The oldest item is the last one that is at least this old.
        max_count: The most items, even if they then cover less time.
        max_bytes: The same for the sum of their sizes.
        min_count: Age alone never leaves fewer items than this.
    """

    def __init__(
        self, seconds: float = math.inf, max_count: float = math.inf, max_bytes: float = math.inf, min_count: int = 1
    ) -> None:
        self.times: deque[float] = deque()
        self._items: deque[Item] = deque()
        self._sizes: deque[int] = deque()
        self._seconds = seconds
        self._max_count = max_count
        self._free_bytes = max_bytes
        self._min_count = min_count

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Item:
        return self._items[index]

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)

    def __reversed__(self) -> Iterator[Item]:
        return reversed(self._items)

    def add(self, time: float, item: Item, nbytes: int = 0) -> list[Item]:
        """Append an item. Returns those that were evicted to make room."""
        evicted = []
        if self.times and time < self.times[-1]:
            evicted = [self._pop(0) for _ in range(len(self))]
        self.times.append(time)
        self._items.append(item)
        self._sizes.append(nbytes)
        self._free_bytes -= nbytes
        while (index := self._index_to_evict()) is not None:
            evicted.append(self._pop(index))
        return evicted

    def since(self, time: float) -> list[Item]:
        """The items from this time on, oldest first."""
        return [item for when, item in zip(self.times, self._items, strict=True) if when >= time]

    def index_near(self, time: float) -> int:
        """The index of the item that is nearest to this time. The buffer must not be empty."""
        gaps = [abs(when - time) for when in self.times]
        return gaps.index(min(gaps))

    @property
    def _is_full(self) -> bool:
        return self._free_bytes < 0 or len(self._items) > self._max_count

    def _index_to_evict(self) -> int | None:
        has_old_item = len(self._items) > self._min_count and self.times[-1] - self.times[1] >= self._seconds
        return 0 if self._is_full or has_old_item else None

    def _pop(self, index: int) -> Item:
        item = self._items[index]
        self._free_bytes += self._sizes[index]
        del self.times[index], self._items[index], self._sizes[index]
        return item


def in_hops(items: Sequence[Item], max_hops: int) -> list[Item]:
    """The first and the last item and evenly spaced ones between, to follow something across them at a bounded cost."""
    stride = max(math.ceil((len(items) - 1) / max_hops), 1)
    return [items[0], *reversed(items[:0:-stride])]
