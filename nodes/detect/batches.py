"""Batching of the model calls that several threads make at once."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from nodes.detect.layouts import Tensors

_Job = tuple[np.ndarray, Future[Tensors]]
_Model = Callable[[np.ndarray], list[Tensors]]


class Batcher:
    """Runs up to `lanes` batches at a time, each of up to `size` tensors. The callers' own threads do the work."""

    def __init__(self, lanes: int, size: int) -> None:
        self._free_lanes = lanes
        self._size = size
        self._waiting: list[_Job] = []
        self._changed = threading.Condition()

    def run(self, tensor: np.ndarray, model: _Model) -> Tensors:
        """Return this tensor's outputs. `model` receives it concatenated with other waiting tensors of its shape."""
        result: Future[Tensors] = Future()
        with self._changed:
            self._waiting.append((tensor, result))
            self._changed.wait_for(lambda: result.running() or result.done() or self._may_lead(result))
            batch = self._take_batch(tensor.shape) if self._may_lead(result) else []
        if batch:
            self._serve(batch, model)
        return result.result()

    def _may_lead(self, result: Future[Tensors]) -> bool:
        return bool(self._free_lanes and self._waiting and self._waiting[0][1] is result)

    def _take_batch(self, shape: tuple[int, ...]) -> list[_Job]:
        batch = [job for job in self._waiting if job[0].shape == shape][: self._size]
        for _, result in batch:
            result.set_running_or_notify_cancel()
        self._waiting = [job for job in self._waiting if not job[1].running()]
        self._free_lanes -= 1
        self._changed.notify_all()
        return batch

    def _serve(self, batch: list[_Job], model: _Model) -> None:
        try:
            joined = np.concatenate([tensor for tensor, _ in batch]) if len(batch) > 1 else batch[0][0]
            for (_, result), outputs in zip(batch, model(joined), strict=True):
                result.set_result(outputs)
        except BaseException as error:
            for _, result in batch:
                if not result.done():
                    result.set_exception(error)
        with self._changed:
            self._free_lanes += 1
            self._changed.notify_all()
