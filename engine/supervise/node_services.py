"""What the nodes of a worker ask for through their contexts: files, shared memory and messages to the supervisor."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from engine.kit.action import Action
from engine.kit.addresses import redact
from engine.kit.ledger import Ledger
from engine.kit.variables import escape
from engine.runtime.router import Router
from engine.runtime.stage import Stage
from engine.supervise import protocol
from engine.transport.control import Control
from engine.transport.shm_pool import ShmPool


class NodeServices:
    """The `NodeRunner` of a pipeline's nodes. Every method is safe on any thread.

    Args:
        tell: Sends a message to the supervisor.
        stages: The worker's stages by node name. They may be added later.
        folder: The run's output folder.
        keepsakes: The folder for keepsakes. A run within one process has none.
        may_be_watched: Whether this host or another may have a console.
    """

    def __init__(
        self,
        tell: Callable[[object], None],
        stages: Mapping[str, Stage],
        router: Router,
        pool: ShmPool,
        folder: Path,
        keepsakes: str | None,
        may_be_watched: bool,
    ) -> None:
        self._tell = tell
        self._stages = stages
        self._router = router
        self._pool = pool
        self._ledger = Ledger(folder)
        self._keepsakes = keepsakes
        self._may_be_watched = may_be_watched
        self._temporary: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()

    def send(self, sender: str, node: str, message: object) -> None:
        self._stages[sender].context.require(node)
        self._tell(protocol.Deliver(node, Control.of(sender, message)))

    def replay(self, source: str, action: Action) -> None:
        self._router.gates[source].actions.append((action.node, Control.from_action(action)))

    def claim(self, node: str, file: str) -> Path:
        self._tell(protocol.Claim(node, self._ledger.name_of(file)))
        return self._ledger.claim(file)

    def keepsake(self, node: str, name: str) -> Path | None:
        stage = self._stages[node]
        file = hashlib.sha256(f"{node}/{name}".encode()).hexdigest()[:32]
        restarts_on_error = stage.vertex.on_error == "restart"
        if self._keepsakes and (stage.context.live or restarts_on_error):
            return Path(self._keepsakes, f"keepsake-{file}")
        if restarts_on_error:
            self._temporary = self._temporary or tempfile.TemporaryDirectory()
            return Path(self._temporary.name, file)
        return None

    def lend(self, node: str, shape: tuple[int, ...]) -> np.ndarray | None:
        return self._pool.lend(shape) if self._router.has_remote_consumers(node) else None

    def adopt(self, node: str, values: dict[str, Any]) -> None:
        values = escape(values)
        self._stages[node].params |= values
        self._tell(protocol.Adopted(node, values))

    def conclude(self, node: str, finding: str) -> None:
        self._tell(protocol.Finding(node, redact(finding)))

    def announce(self, node: str, text: str, time: float | None) -> None:
        if self._may_be_watched:
            self._tell(protocol.Announced(node, redact(text), time))

    def stop(self) -> None:
        self._tell(protocol.Stop())
