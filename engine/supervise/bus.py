"""Routes control messages, parameter changes and previews to their nodes, in any process and on any host."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from engine.graph.plan import RAY_DRIVER, Plan
from engine.observe.folder import RunFolder
from engine.observe.preview import WATCH_SECONDS, Preview
from engine.supervise.hosts import Hosts
from engine.supervise.protocol import Controlled, Deliver, Unread, Watch
from engine.transport.control import ENGINE, Control

_log = logging.getLogger(__name__)
_MAX_WAITING = 1000


class ControlBus:
    """`tell` passes a message to a worker of this host. Use it on the supervisor's loop."""

    def __init__(self, plan: Plan, hosts: Hosts, folder: RunFolder, tell: Callable[[str, object], None]) -> None:
        self._plan = plan
        self._hosts = hosts
        self._folder = folder
        self._tell = tell
        self.changes: dict[str, dict[str, Any]] = {}
        """By node, the parameters that were set while the run went on. A restarted process has them too."""
        self.on_preview: Callable[[Preview], None] = lambda _: None
        self._waiting: deque[Deliver] | None = deque(maxlen=_MAX_WAITING)
        self._unconfirmed: dict[str, deque[Deliver]] = defaultdict(lambda: deque(maxlen=_MAX_WAITING))
        """By node, the changes that were passed to its worker and have not yet taken effect."""
        self._watched_until = 0.0

    @property
    def is_held(self) -> bool:
        return self._waiting is not None

    def pending(self) -> list[tuple[str, str]]:
        """The nodes and parameters whose changes have yet to take effect. Safe on any thread."""
        waiting = [*(self._waiting or ()), *(each for queue in [*self._unconfirmed.values()] for each in [*queue])]
        return [(each.node, name) for each in waiting if each.control.is_change for name in each.control.read(Any)]

    def hold(self) -> None:
        """Queue messages instead of delivering them, while processes start."""
        self._waiting = deque(self._waiting or (), _MAX_WAITING)

    def take_back(self, process: str) -> None:
        """While held: queue again the changes that a dead process had not yet applied, for its replacement."""
        assert self._waiting is not None
        for vertex in self._plan.within(process):
            self._waiting.extendleft(reversed(self._unconfirmed.pop(vertex.name, ())))

    def release(self) -> None:
        waiting = self._waiting
        self._waiting = None
        for message in waiting or ():
            self.route(message)

    def remember(self, node: str, changes: dict[str, Any]) -> None:
        """Record a node's changed parameters. Safe on any thread."""
        self.changes = self.changes | {node: self.changes.get(node, {}) | changes}

    def route(self, message: Deliver | Watch) -> None:
        vertex = self._plan.nodes[message.node]
        if self._waiting is not None:
            if isinstance(message, Deliver) and message.control.sender != ENGINE:
                self._waiting.append(message)
        elif self._hosts.is_here(vertex.host):
            if isinstance(message, Deliver) and message.control.is_change:
                self._unconfirmed[message.node].append(message)
            self._tell(vertex.process, message)
        else:
            self._hosts.tell(vertex.host, message)

    def receive(self, message: Deliver | Watch | Controlled | Preview) -> None:
        """Take what a worker or another host has sent."""
        vertex = self._plan.nodes.get(message.node)
        if vertex is None:
            return
        if isinstance(message, Preview):
            self.on_preview(message)
            if time.monotonic() < self._watched_until and self._hosts.is_here(vertex.host):
                self._hosts.offer(message)
        elif isinstance(message, Controlled):
            self._record(message, self._hosts.is_here(vertex.host))
        else:
            if isinstance(message, Watch):  # Only another host's console sends one this way.
                self._watched_until = time.monotonic() + WATCH_SECONDS
            self.route(message)

    def warn_of_unread(self, message: Unread) -> None:
        """Warn of a change that had no effect. Every host warns, since the change may have been made on any of them."""
        vertex = self._plan.nodes.get(message.node)
        if vertex is None:
            return
        if self._hosts.is_here(vertex.host):
            for host in self._hosts.others:
                self._hosts.tell(host, message)
        if RAY_DRIVER in self._hosts.others:  # The driver shows each actor's log as well as its own.
            return
        for name in message.params:
            _log.warning(
                "The change to %s.%s has had no effect: the node has not read that parameter since. "
                "If the node reads it only when it starts, set it before the run.",
                message.node,
                name,
            )

    def _record(self, message: Controlled, is_own: bool) -> None:
        node = message.node
        control = message.control
        traits = self._hosts.traits
        if RAY_DRIVER in self._hosts.others:
            self._hosts.tell(RAY_DRIVER, message)
        else:
            self._folder.log_control(node, control, message.stamp)
        if is_own and control.is_change:
            self.remember(node, control.read(Any))
            if self._unconfirmed[node]:
                self._unconfirmed[node].popleft()
        # What nodes send each other is left out, since a replay makes them send it again.
        if is_own and (control.sender not in self._plan.nodes or control.sender in traits.windows):
            for witness in self._plan.nodes.keys() & traits.witnesses:
                self.route(Deliver(witness, Control.of(ENGINE, control.as_action(node, message.stamp.frame))))
