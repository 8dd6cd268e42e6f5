"""Launching a run's hosts on Ray.

Ray places and restarts the actors. The driver is one more host, so frames, controls and figures take the engine's
own links. This only tells each host where the others listen, and fetches its files and its log.
"""

import contextlib
import contextvars
import logging
import secrets
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zmq

from engine.graph.plan import RAY_DRIVER, Plan
from engine.kit.errors import describe
from engine.kit.ray import gist
from engine.observe.summary import Tally
from engine.supervise.ray.actor import HostAssignment, News, Poll
from engine.supervise.ray.placement import Actors
from engine.supervise.ray.results import ResultReceiver
from engine.supervise.supervisor import Supervisor
from engine.supervise.workers import MAX_FAILURES_IN_A_ROW
from engine.transport.keys import Keys
from engine.transport.network import HostNetwork

_log = logging.getLogger("engine")
_TICK = 0.02
_POLL_SECONDS = 0.2
_SILENCE_SECONDS = 10.0
"""How long a host may be unheard of before that is mentioned, or before a run that is ending goes on without it."""
_HEALTHY_SECONDS = 10.0


class _RemoteHost:
    """The driver's record of one host, across its restarts."""

    def __init__(self, name: str, actor: Any, results: ResultReceiver) -> None:
        self.name = name
        self.actor = actor
        self.results = results
        self.call: Any = None
        self.serial = 0
        self.starts = 0
        self.failure_count = 0
        self.heard_at = self.started_at = self.poll_at = time.monotonic()
        self.is_over = False
        self.is_missed = False


class RayLauncher:
    def __init__(self, plan: Plan, actors: Actors) -> None:
        self._plan = plan
        self._actors = actors
        self._run = (plan.copy, secrets.token_hex(8))
        self._pairs = {name: zmq.curve_keypair() for name in plan.hosts}
        self.network = HostNetwork(RAY_DRIVER, frozenset(plan.hosts) - {RAY_DRIVER}, {}, self._keys_of(RAY_DRIVER))
        self._finals: dict[str, Tally] = {}
        self._problems: list[str] = []
        self._is_ending = False

    @contextlib.contextmanager
    def launched(self, supervisor: Supervisor) -> Iterator[None]:
        """The hosts run for as long as the block does. Afterwards the supervisor has their final figures."""
        self._supervisor = supervisor
        thread = threading.Thread(target=contextvars.copy_context().run, args=[self._drive], name="ray", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._is_ending = True
            thread.join()
            for host, tally in self._finals.items():
                supervisor.tally.absorb(tally, host)
            for problem in self._problems:
                supervisor.tally.fail(problem)

    def _keys_of(self, host: str) -> Keys:
        return Keys(*self._pairs[host], {peer: public for peer, (public, _) in self._pairs.items() if peer != host})

    def _drive(self) -> None:
        try:
            with self._actors.used_by(self._plan) as actors:
                folder = self._supervisor.folder
                remotes = [_RemoteHost(name, actor, ResultReceiver(folder, name)) for name, actor in actors.items()]
                while active := [remote for remote in remotes if not remote.is_over]:
                    for remote in active:
                        self._attend(remote)
                    time.sleep(_TICK)
        except Exception as error:
            for host in self.network.listeners:
                self._give_up(host, describe(error))

    def _attend(self, remote: _RemoteHost) -> None:
        import ray

        if remote.call is None:
            if time.monotonic() >= remote.poll_at:
                stops = 2 if self._supervisor.is_forced else int(self._is_ending)
                remote.call = remote.actor.ask.remote(Poll(self._run, remote.serial, self.network.addresses, stops))
        elif ray.wait([remote.call], timeout=0)[0]:
            call = remote.call
            remote.call = None
            remote.poll_at = time.monotonic() + _POLL_SECONDS
            try:
                # Unavailable means that Ray is restarting it, or has yet to decide that it is lost.
                with contextlib.suppress(ray.exceptions.ActorUnavailableError):
                    self._handle_news(remote, ray.get(call))
            except ray.exceptions.RayError as error:
                lost = "was lost with its actor or its machine. Ray's logs may say why."
                unfit = f"could not start: {gist(error)} Install the same version of vision-engine on every machine."
                self._lose(remote, lost if remote.serial else unfit)
        if not remote.is_over:
            self._check_silence(remote)

    def _handle_news(self, remote: _RemoteHost, news: News | None) -> None:
        remote.heard_at = time.monotonic()
        remote.is_missed = False
        if news is None:
            self._assign(remote)
            return
        remote.serial += 1
        remote.failure_count *= time.monotonic() - remote.started_at < _HEALTHY_SECONDS
        remote.poll_at *= not news.is_behind
        if news.address:
            self.network.addresses[remote.name] = news.address
        for level, text in news.logs:
            _log.log(level, "%s: %s", remote.name, text)
        for change in news.changes:
            remote.results.apply(change)
        remote.results.keepsakes |= news.keepsakes
        if news.final:
            self._finals[remote.name] = news.final
            remote.is_over = True
            self._supervisor.stop()

    def _assign(self, remote: _RemoteHost) -> None:
        if self._is_ending:
            remote.is_over = True
        elif remote.failure_count >= MAX_FAILURES_IN_A_ROW:
            self._lose(remote, f"was lost {MAX_FAILURES_IN_A_ROW} times in a row. Ray's logs may say why.")
        else:
            if remote.starts:
                _log.warning("Process '%s' was lost, and Ray has restarted it.", remote.name)
                self._supervisor.tally.restarts += 1
            plan = self._plan.seen_from(remote.name).sent_to(remote.name)
            keys = self._keys_of(remote.name)
            stubs = remote.results.begin_incarnation()
            # An actor takes calls in order, so the next answer comes from the new supervisor.
            assignment = HostAssignment(
                self._run, plan, remote.name, keys, str(Path.cwd()), remote.starts > 0, stubs, remote.results.keepsakes
            )
            remote.actor.assign.remote(assignment)
            remote.starts += 1
            remote.failure_count += 1
            remote.poll_at = 0.0
            remote.started_at = time.monotonic()

    def _check_silence(self, remote: _RemoteHost) -> None:
        is_silent = time.monotonic() - remote.heard_at > _SILENCE_SECONDS
        if self._is_ending and (is_silent or not remote.starts):
            remote.is_over = True
            if remote.starts and not self._plan.live:
                self._lose(remote, "does not answer, so its results may be cut short.")
        elif is_silent and not remote.is_missed:
            remote.is_missed = True
            _log.warning("Waiting for Ray to place or start process '%s'.", remote.name)

    def _lose(self, remote: _RemoteHost, how: str) -> None:
        remote.is_over = True
        self._give_up(remote.name, f"process '{remote.name}' {how}")

    def _give_up(self, host: str, reason: str) -> None:
        self._problems.append(reason)  # also if the supervisor has ended
        self._supervisor.call(self._supervisor.hosts.give_up, host, reason)
