"""Pixels in reused shared memory, between the processes of one host.

A slot is a file that its owner writes and any process maps. It is reference counted without locks. Its first page has
two counters for each process, which only that process writes: the references that it has given out, and those that it
has dropped. The slot is free when the two sums are equal, so forwarding or keeping a frame needs no message to the
owner. A process that dies never drops its references, so every owner starts with new files at each epoch.
"""

import contextlib
import itertools
import math
import mmap
import os
import threading
import time
import weakref
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from engine.kit.ownership import LentMemory
from engine.transport.codec import flat

MIN_BYTES = 64 << 10
"""A smaller array is as quick on the socket."""
MAX_SLOTS = 48
MAX_BYTES = 512 << 20
_PAGE = 4096
_RETRY_SECONDS = 1.0

SlotHandle = tuple[str, int, int, int, int]
"""Owner, place among the owner's slots, file number, offset and length."""


class _Slot:
    def __init__(self, name: tuple[str, int, int], memory: mmap.mmap, process_count: int, epoch: int) -> None:
        self.name = name
        self.epoch = epoch
        self.memory = memory
        counters = memoryview(memory)[:_PAGE].cast("q")
        self.given = counters[:process_count]
        self.dropped = counters[process_count : 2 * process_count]
        self.data = memoryview(memory)[_PAGE:]
        self.readable = self.data.toreadonly()

    def is_free(self) -> bool:
        # Both sums only increase. Read in this order, they are equal only if the slot was free in between.
        return sum(self.dropped) == sum(self.given)


class _Reference(weakref.ref[np.ndarray]):
    """A weak reference to an array in a slot. When the array and all its views are gone, the slot's count
    drops by one.
    """

    __slots__ = ("key", "offset", "slot")
    key: int
    slot: _Slot
    offset: int


class ShmPool:
    """One process's own slots, and its mappings of the other processes' slots."""

    def __init__(self, folder: str | None, owner: str, process_index: int, process_count: int) -> None:
        self._folder = Path(folder) if folder and 16 * process_count <= _PAGE else None
        self._owner = owner
        self._process_index = process_index
        self._process_count = process_count
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._epoch = 0
        self._first_epoch = 0
        self._retry_at = 0.0
        self._own: dict[int, _Slot] = {}
        self._mapped: dict[tuple[str, int], _Slot] = {}
        self._held: dict[int, _Reference] = {}
        self._written: dict[int, tuple[Hashable, np.ndarray]] = {}

    def reset(self, epoch: int) -> None:
        """Begin a new epoch. Frames that nodes still hold stay valid, because their files are unlinked and never
        rewritten.
        """
        with self._lock:
            self._epoch = self._first_epoch = epoch
            for place in list(self._own):
                self._retire(place)
            self._mapped.clear()

    def lend(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """A writable `uint8` array in a slot, if one is to be had. Packing it copies nothing."""
        if math.prod(shape) < MIN_BYTES or (slot := self._claim(math.prod(shape), self._epoch)) is None:
            return None
        return self._keep(slot, np.ndarray(shape, np.uint8, slot.memory, _PAGE), 0)

    def pack(self, arrays: list[np.ndarray], epoch: int, frame: Hashable) -> tuple[list[SlotHandle | None], list[Any]]:
        """For one receiver: a handle for each array that is in a slot, and the others' bytes, for the socket."""
        handles = [self._share(array, epoch, frame) if array.nbytes >= MIN_BYTES else None for array in arrays]
        return handles, flat([array for array, handle in zip(arrays, handles, strict=True) if handle is None])

    def unpack(self, handles: list[Any], buffers: list[Any], epoch: int) -> list[Any] | None:
        """Each array's bytes; `None` if the epoch is over, or a slot's owner has died or begun a new one."""
        sent = iter(buffers)
        try:
            if epoch >= self._first_epoch:
                return [next(sent) if handle is None else self._take(*handle) for handle in handles]
        except FileNotFoundError:  # with one ticket missing, the rest of this epoch would not line up
            self._first_epoch = epoch + 1
        return None

    def _share(self, array: np.ndarray, epoch: int, frame: Hashable) -> SlotHandle | None:
        known_frame, copy = self._written.get(id(array), (None, array))
        shared = copy if known_frame == frame else array
        slot, offset = self._place_of(shared)
        if slot is None or slot.epoch != epoch:
            slot = self._claim(array.nbytes, epoch)
            if slot is None:
                return None
            np.copyto(np.ndarray(array.shape, array.dtype, slot.data), array)
            shared = self._hold(slot, 0, array.nbytes)
            offset = 0
            if id(array) not in self._written:
                weakref.finalize(array, self._written.pop, id(array), None).atexit = False
            self._written[id(array)] = frame, shared
        slot.given[self._process_index] += 1
        return *slot.name, offset, array.nbytes

    def _place_of(self, array: np.ndarray) -> tuple[_Slot | None, int]:
        """The slot that holds the array's bytes in order, if one does, and their offset there."""
        held: Any = array
        while isinstance(held, np.ndarray) and id(held) not in self._held:
            held = held.base
        hold = self._held.get(id(held))
        if hold is None or not array.flags.c_contiguous:
            return None, 0
        return hold.slot, hold.offset + (0 if array.nbytes == held.nbytes else _address(array) - _address(held))

    def _hold(self, slot: _Slot, offset: int, length: int) -> np.ndarray:
        return self._keep(slot, np.frombuffer(slot.readable, np.uint8, length, offset), offset)

    def _keep(self, slot: _Slot, held: np.ndarray, offset: int) -> np.ndarray:
        hold = self._held[id(held)] = _Reference(held, self._drop)
        hold.key = id(held)
        hold.slot = slot
        hold.offset = offset
        return held

    def _drop(self, hold: Any) -> None:
        # No lock, since the collector may call this anywhere; under the GIL the increment is not interrupted.
        self._held.pop(hold.key).slot.dropped[self._process_index] += 1

    def _take(self, owner: str, place: int, number: int, offset: int, length: int) -> np.ndarray:
        slot = self._mapped.get((owner, place))
        if slot is None or slot.name[2] != number:
            with self._path(owner, number).open("r+b") as file:
                slot = _Slot((owner, place, number), mmap.mmap(file.fileno(), 0), self._process_count, self._epoch)
            self._mapped[owner, place] = slot
        return self._hold(slot, offset, length)

    def _claim(self, size: int, epoch: int) -> _Slot | None:
        with self._lock:
            if self._folder is None or epoch != self._epoch:
                return None
            fitting = (slot for slot in self._own.values() if size <= len(slot.data) <= 4 * size)
            slot = next((slot for slot in fitting if slot.is_free()), None)
            slot = slot or self._create(1 << (size - 1).bit_length() if size < 1 << 20 else size)
            if slot:
                slot.given[self._process_index] += 1
            return slot

    def _create(self, size: int) -> _Slot | None:
        while len(self._own) >= MAX_SLOTS or size + sum(len(slot.data) for slot in self._own.values()) > MAX_BYTES:
            free = next((place for place, slot in self._own.items() if slot.is_free()), None)
            if free is None:
                return None
            self._retire(free)
        if time.monotonic() < self._retry_at:
            return None
        name = self._owner, min(set(range(MAX_SLOTS)) - self._own.keys()), next(self._numbers)
        path = self._path(self._owner, name[2])
        try:
            with path.open("x+b") as file:
                # Reserved now, because writing to a page that a full /dev/shm cannot give is a crash.
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, _PAGE + size)
                file.truncate(_PAGE + size)
                slot = self._own[name[1]] = _Slot(name, LentMemory(file.fileno(), 0), self._process_count, self._epoch)
        except OSError:
            path.unlink(missing_ok=True)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return None
        return slot

    def _retire(self, place: int) -> None:
        with contextlib.suppress(OSError):  # Windows keeps a file while it is mapped
            self._path(self._owner, self._own.pop(place).name[2]).unlink()

    def _path(self, owner: str, number: int) -> Path:
        assert self._folder
        return self._folder / f"slot-{owner}-{number}"


def remove_slots_of(folder: str | None, owner: str) -> None:
    """Remove the files of a process that has died."""
    for path in Path(folder).glob(f"slot-{owner}-*") if folder else ():
        with contextlib.suppress(OSError):
            path.unlink()


def _address(array: np.ndarray) -> int:
    return int(array.__array_interface__["data"][0])
