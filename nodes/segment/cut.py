"""An exact minimum cut by the Boykov-Kolmogorov max-flow algorithm (2004), which grows a search tree from each
terminal.
"""

import numpy as np

from engine.kit.compiled import kernel

_FREE = 0
_SOURCE = 1
_SINK = -1
ARCS = 8
_ROOT = ARCS
_ORPHAN = ARCS + 1


class FlowGraph:
    """A graph with `ARCS` arcs at each node.

    Args:
        neighbours: At [node, arc], the node that the arc leads to, whose arc `arc ^ 1` leads back. A missing arc leads
            to the node itself.
        capacities: The arcs' capacities, in the same layout.
    """

    def __init__(self, neighbours: np.ndarray, capacities: np.ndarray) -> None:
        # Unsigned indices need no check for wrapping round.
        self._neighbours = np.ascontiguousarray(neighbours, np.uint32).reshape(-1)
        self._residual = np.array(capacities, np.float32).reshape(-1)
        self._spent = np.zeros(len(neighbours), np.float32)

    def cut(self, terminals: np.ndarray) -> np.ndarray:
        """Whether each node lies on the source's side of the minimum cut.

        A positive value in `terminals` is the capacity from the source, and a negative one that to the sink. The flow
        of earlier cuts is reused (Kohli and Torr, 2005), so a cut with similar terminals is quick.
        """
        given = terminals.astype(np.float32)
        left = given - self._spent
        tree = np.empty(len(given), np.int8)
        _max_flow(self._neighbours, self._residual, left, tree)
        self._spent = given - left
        return tree == _SOURCE


@kernel
def _wrapped(place: int, count: int) -> int:
    return place - count if place >= count else place


@kernel
def _max_flow(neighbours: np.ndarray, residual: np.ndarray, terminals: np.ndarray, tree: np.ndarray) -> None:
    """`parent` is the arc towards a node's terminal, and `checked` when that was last known to lead there."""
    count = len(terminals)
    parent = np.full(count, _ROOT, np.uint8)
    queued = np.zeros(count, np.uint8)
    checked = np.zeros(count, np.int32)
    active = np.empty(count + 1, np.uint32)
    orphans = np.empty(count, np.uint32)
    head = 0
    waiting = 0
    time = 0
    # Most paths are one arc long, and need no trees.
    for node in range(count):
        if terminals[node] > 0:
            for arc in range(ARCS):
                other = neighbours[ARCS * node + arc]
                if terminals[other] < 0:
                    push = min(terminals[node], -terminals[other], residual[ARCS * node + arc])
                    terminals[node] -= push
                    terminals[other] += push
                    residual[ARCS * node + arc] -= push
                    residual[ARCS * other + (arc ^ 1)] += push
    for node in range(count):
        tree[node] = (terminals[node] > 0) - (terminals[node] < 0)
    # A root amid its own tree has nowhere to grow.
    for node in range(count):
        differs = 0
        for arc in range(ARCS):
            differs |= tree[neighbours[ARCS * node + arc]] ^ tree[node]
        active[waiting] = node
        queued[node] = (differs != 0) & (tree[node] != _FREE)
        waiting += queued[node]

    while waiting:
        # Grow the first active node's tree until it touches the other.
        node = active[head]
        bridge = -1
        side = tree[node]
        for arc in range(ARCS if side != _FREE else 0):
            other = neighbours[ARCS * node + arc]
            capacity = residual[ARCS * node + arc] if side == _SOURCE else residual[ARCS * other + (arc ^ 1)]
            if (tree[other] == side) | (capacity <= 0):
                continue
            if tree[other] == -side:
                bridge = arc
                break
            if not queued[other]:
                active[_wrapped(head + waiting, count)] = other
                queued[other] = 1
                waiting += 1
            tree[other] = side
            parent[other] = arc ^ 1
        if bridge < 0:
            queued[node] = 0
            head = head + 1 if head + 1 < count else 0
            waiting -= 1
            continue

        # Push the bottleneck along the path. A node whose link to its parent fills up is an orphan.
        first = node
        last = neighbours[ARCS * node + bridge]
        if side == _SINK:
            first, last = last, first
            bridge ^= 1
        push = residual[ARCS * first + bridge]
        for end in range(2):
            node = last if end else first
            while parent[node] != _ROOT:
                arc = parent[node]
                other = neighbours[ARCS * node + arc]
                capacity = residual[ARCS * node + arc] if end else residual[ARCS * other + (arc ^ 1)]
                push = capacity if capacity < push else push
                node = other
            capacity = -terminals[node] if end else terminals[node]
            push = capacity if capacity < push else push
        residual[ARCS * first + bridge] -= push
        residual[ARCS * last + (bridge ^ 1)] += push
        orphan_count = 0
        for end in range(2):
            node = last if end else first
            upward = push if end else -push
            while parent[node] != _ROOT:
                arc = parent[node]
                other = neighbours[ARCS * node + arc]
                residual[ARCS * node + arc] -= upward
                residual[ARCS * other + (arc ^ 1)] += upward
                if (residual[ARCS * node + arc] if end else residual[ARCS * other + (arc ^ 1)]) <= 0:
                    parent[node] = _ORPHAN
                    orphans[orphan_count] = node
                    orphan_count += 1
                node = other
            terminals[node] += upward
            if terminals[node] == 0:
                parent[node] = _ORPHAN
                orphans[orphan_count] = node
                orphan_count += 1

        # Give each orphan a root for a parent, or any that still reaches one, or set it free. Nearly every pixel
        # has a terminal of its own, so paths are short, and keeping them shortest costs more than it saves.
        time += 1
        oldest = 0
        while orphan_count:
            node = orphans[oldest]
            orphan_count -= 1
            oldest = oldest + 1 if oldest + 1 < count else 0
            side = tree[node]
            best = _ORPHAN
            for arc in range(ARCS):
                other = neighbours[ARCS * node + arc]
                capacity = residual[ARCS * other + (arc ^ 1)] if side == _SOURCE else residual[ARCS * node + arc]
                best = arc if (tree[other] == side) & (parent[other] == _ROOT) & (capacity > 0) else best
            for arc in range(ARCS if best == _ORPHAN else 0):
                other = above = neighbours[ARCS * node + arc]
                capacity = residual[ARCS * other + (arc ^ 1)] if side == _SOURCE else residual[ARCS * node + arc]
                if (tree[other] != side) | (capacity <= 0):
                    continue
                while checked[above] != time and parent[above] < ARCS:
                    above = neighbours[ARCS * above + parent[above]]
                if parent[above] != _ORPHAN:
                    while other != above:
                        checked[other] = time
                        other = neighbours[ARCS * other + parent[other]]
                    best = arc
                    break
            if best != _ORPHAN:
                parent[node] = best
                checked[node] = time
                continue
            tree[node] = _FREE
            for arc in range(ARCS):
                other = neighbours[ARCS * node + arc]
                if tree[other] != side:
                    continue
                capacity = residual[ARCS * other + (arc ^ 1)] if side == _SOURCE else residual[ARCS * node + arc]
                if capacity > 0 and not queued[other]:
                    active[_wrapped(head + waiting, count)] = other
                    queued[other] = 1
                    waiting += 1
                if parent[other] == arc ^ 1:
                    parent[other] = _ORPHAN
                    orphans[_wrapped(oldest + orphan_count, count)] = other
                    orphan_count += 1
