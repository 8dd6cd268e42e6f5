"""An exact minimum cut, by Boykov and Kolmogorov's two search trees."""

import numpy as np

from engine.kit.compiled import kernel

_FREE, _SOURCE, _SINK = 0, 1, -1
_ROOT, _ORPHAN = -1, -2
_FAR = 1 << 30


class FlowGraph:
    """`neighbours[node, arc]` is a node or -1, and arc `arc ^ 1` of that node leads back; so too `capacities`."""

    def __init__(self, neighbours: np.ndarray, capacities: np.ndarray) -> None:
        self._neighbours = np.ascontiguousarray(neighbours, np.int32)
        self._residual = np.array(capacities, np.float32, order="C")
        self._spent = np.zeros(len(neighbours), np.float32)

    def cut(self, terminals: np.ndarray) -> np.ndarray:
        """Which nodes lie on the source's side. A positive terminal leads from the source, a negative one to the sink.

        The flow of earlier cuts is kept (Kohli and Torr), so one with similar terminals has little left to do.
        """
        given = terminals.astype(np.float32)
        left, work = given - self._spent, np.zeros((7, len(given)), np.int32)
        _max_flow(self._neighbours, self._residual, left, *work)
        self._spent = given - left
        return work[0] == _SOURCE


@kernel
def _max_flow(
    neighbours: np.ndarray,
    residual: np.ndarray,
    terminals: np.ndarray,
    tree: np.ndarray,
    parent: np.ndarray,
    depth: np.ndarray,
    checked: np.ndarray,
    queued: np.ndarray,
    active: np.ndarray,
    orphans: np.ndarray,
) -> None:
    """`parent` is the arc towards a node's terminal, and `checked` the time at which its `depth` was last right."""
    count, arcs = neighbours.shape
    head = waiting = time = 0
    # Most paths are one arc long, and need no trees.
    for node in range(count):
        for arc in range(arcs if terminals[node] > 0 else 0):
            other = neighbours[node, arc]
            if other >= 0 and terminals[other] < 0:
                push = min(terminals[node], -terminals[other], residual[node, arc])
                terminals[node], terminals[other] = terminals[node] - push, terminals[other] + push
                residual[node, arc] -= push
                residual[other, arc ^ 1] += push
    for node in range(count):
        if terminals[node] != 0:
            tree[node] = _SOURCE if terminals[node] > 0 else _SINK
            parent[node], depth[node], queued[node] = _ROOT, 1, 1
            active[waiting] = node
            waiting += 1

    while waiting:
        # Grow the first active node's tree until it touches the other.
        node, bridge = active[head], -1
        side = tree[node]
        for arc in range(arcs if side != _FREE else 0):
            other = neighbours[node, arc]
            if other < 0 or (residual[node, arc] if side == _SOURCE else residual[other, arc ^ 1]) <= 0:
                continue
            if tree[other] == -side:
                bridge = arc
                break
            if tree[other] == _FREE or (checked[other] <= checked[node] and depth[other] > depth[node]):
                if tree[other] == _FREE and not queued[other]:
                    active[(head + waiting) % count], queued[other] = other, 1
                    waiting += 1
                tree[other], parent[other] = side, arc ^ 1
                checked[other], depth[other] = checked[node], depth[node] + 1
        if bridge < 0:
            queued[node] = 0
            head = head + 1 if head + 1 < count else 0
            waiting -= 1
            continue

        # Push the bottleneck along the path. A node whose link to its parent fills up is an orphan.
        first, last = node, neighbours[node, bridge]
        if side == _SINK:
            first, last, bridge = last, first, bridge ^ 1
        push = residual[first, bridge]
        for end in range(2):
            node = last if end else first
            while parent[node] != _ROOT:
                arc = parent[node]
                other = neighbours[node, arc]
                room = residual[node, arc] if end else residual[other, arc ^ 1]
                push = room if room < push else push
                node = other
            room = -terminals[node] if end else terminals[node]
            push = room if room < push else push
        residual[first, bridge] -= push
        residual[last, bridge ^ 1] += push
        lost = 0
        for end in range(2):
            node = last if end else first
            upward = push if end else -push
            while parent[node] != _ROOT:
                arc = parent[node]
                other = neighbours[node, arc]
                residual[node, arc] -= upward
                residual[other, arc ^ 1] += upward
                if (residual[node, arc] if end else residual[other, arc ^ 1]) <= 0:
                    parent[node], orphans[lost] = _ORPHAN, node
                    lost += 1
                node = other
            terminals[node] += upward
            if terminals[node] == 0:
                parent[node], orphans[lost] = _ORPHAN, node
                lost += 1

        # Give each orphan the nearest parent that still reaches the terminal, or set it free.
        time += 1
        oldest = 0
        while lost:
            node, lost = orphans[oldest], lost - 1
            oldest = oldest + 1 if oldest + 1 < count else 0
            side, best, nearest = tree[node], _ORPHAN, _FAR
            for arc in range(arcs):
                other = neighbours[node, arc]
                if other < 0 or tree[other] != side:
                    continue
                if (residual[other, arc ^ 1] if side == _SOURCE else residual[node, arc]) <= 0:
                    continue
                above, distance = other, 0
                while checked[above] != time and parent[above] >= 0:
                    above = neighbours[above, parent[above]]
                    distance += 1
                if parent[above] == _ORPHAN:
                    continue
                if parent[above] == _ROOT:
                    checked[above], depth[above] = time, 1
                distance += depth[above]
                if distance < nearest:
                    best, nearest = arc, distance
                while checked[other] != time:
                    checked[other], depth[other] = time, distance
                    other = neighbours[other, parent[other]]
                    distance -= 1
            if best != _ORPHAN:
                parent[node], checked[node], depth[node] = best, time, nearest + 1
                continue
            tree[node] = _FREE
            for arc in range(arcs):
                other = neighbours[node, arc]
                if other < 0 or tree[other] != side:
                    continue
                if not queued[other] and (residual[other, arc ^ 1] if side == _SOURCE else residual[node, arc]) > 0:
                    active[(head + waiting) % count], queued[other] = other, 1
                    waiting += 1
                if parent[other] == arc ^ 1:
                    parent[other], orphans[(oldest + lost) % count] = _ORPHAN, other
                    lost += 1
