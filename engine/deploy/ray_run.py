"""Driving a run on a Ray cluster.

Ray places and restarts the actors, and frames go between them over the engine's own links. The driver only
tells each host where the others listen, collects results, and sees that when one host ends, all do.
"""

import contextlib
import logging
import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import zmq

from engine.deploy.crew import MOST_STRIKES
from engine.deploy.ray_cluster import gist, joined, start_actors
from engine.deploy.ray_host import Assignment, News, Request
from engine.deploy.ray_luggage import pack
from engine.deploy.ray_results import Receiver
from engine.deploy.signals import stop_requests
from engine.graph.model import Graph
from engine.kit.errors import EngineError, describe
from engine.observe.folder import RunFolder
from engine.observe.summary import Problem, Summary, Tally
from engine.transport.keys import Keys

_log = logging.getLogger("engine")
_TICK, _ASK_SECONDS = 0.02, 0.2
_SILENCE_SECONDS = 10.0
"""How long a host may be unheard of before that is mentioned, or before a run that is ending goes on without it."""


def run_on_ray(graph: Graph, folder: RunFolder, address: str) -> Summary:
    driver = _Driver(graph, folder)
    try:
        # Twice, since joining Ray replaces the handlers.
        with stop_requests() as early, joined(address), stop_requests() as requests:
            if not early:
                driver.run(requests)
    except (EngineError, OSError) as error:
        driver.fail(describe(error))
    return folder.finish(driver.summary())


class _Remote:
    """The driver's record of one host, through all its lives."""

    def __init__(self, actor: Any, assignment: Assignment, folder: RunFolder) -> None:
        self.actor, self.assignment, self.name, self.results = actor, assignment, assignment.host, Receiver(folder)
        self.call: Any = None
        self.news: News | None = None
        self.serial = self.lives = self.strikes = self.earlier_restarts = 0
        self.heard_at, self.ask_at = time.monotonic(), 0.0
        self.is_over = self.is_missed = False


class _Driver:
    def __init__(self, graph: Graph, folder: RunFolder) -> None:
        self._graph, self._folder = graph, folder
        self._remotes: list[_Remote] = []
        self._addresses: dict[str, str] = {}
        self._problems: list[Problem] = []
        self._stopping = self._forced = self._is_done = False

    def run(self, requests: list[int]) -> None:
        pairs = {name: zmq.curve_keypair() for name in self._graph.hosts}
        for name, actor in start_actors(self._graph).items():
            keys = Keys(*pairs[name], {peer: public for peer, (public, _) in pairs.items() if peer != name})
            assignment = Assignment(self._graph, name, keys, *pack(self._graph, name), str(Path.cwd()))
            self._remotes.append(_Remote(actor, assignment, self._folder))
        while active := [remote for remote in self._remotes if not remote.is_over]:
            while requests:
                self._forced |= requests.pop(0) == signal.SIGINT and self._stopping
                self._stopping = True
            for remote in active:
                self._attend(remote)
            time.sleep(_TICK)

    def fail(self, message: str) -> None:
        self._problems.append(Problem(message))
        self._stopping = True

    def summary(self) -> Summary:
        """Every host counts for all, but one that was restarted has missed the start."""
        heard = [remote.news for remote in self._remotes if remote.news]
        parts = [news.summary for news in heard] or [Tally(self._graph).summary(True, self._folder.path)]
        errors = list(dict.fromkeys([*self._problems, *(problem for part in parts for problem in part.errors)]))
        summary = replace(
            max(parts, key=lambda part: (part.frames, part.seconds)),
            status="done" if self._is_done else "stopped",
            folder=str(self._folder.path),
            restarts=sum(part.restarts for part in parts) + sum(remote.earlier_restarts for remote in self._remotes),
            rejected=sum(part.rejected for part in parts),
            nodes={
                name: max((part.nodes[name] for part in parts), key=lambda node: (node.frames_in, node.frames_out))
                for name in self._graph.nodes
            },
            errors=errors,
            findings={node: text for part in parts for node, text in part.findings.items()},
        )
        began = any(news.has_frames or news.summary.status == "failed" for news in heard)
        return replace(summary, status="failed" if began else "refused") if errors else summary

    def _attend(self, remote: _Remote) -> None:
        import ray

        if remote.call is None:
            if time.monotonic() >= remote.ask_at:
                request = Request(remote.serial, self._addresses, self._stopping, self._forced)
                remote.call = remote.actor.ask.remote(request)
        elif ray.wait([remote.call], timeout=0)[0]:
            call, remote.call, remote.ask_at = remote.call, None, time.monotonic() + _ASK_SECONDS
            try:
                # Unavailable means that Ray is restarting it, or has yet to decide that it is lost.
                with contextlib.suppress(ray.exceptions.ActorUnavailableError):
                    self._hear(remote, ray.get(call))
            except ray.exceptions.RayError as error:
                self._lose(remote, error)
        self._check_silence(remote)

    def _hear(self, remote: _Remote, news: News | None) -> None:
        remote.heard_at, remote.is_missed = time.monotonic(), False
        if news is None:
            self._assign(remote)
            return
        remote.serial, remote.news = remote.serial + 1, news
        remote.strikes = 0 if news.has_frames else remote.strikes
        if news.address:
            self._addresses[remote.name] = news.address
        for level, text in news.logs:
            _log.log(level, "%s: %s", remote.name, text)
        for node, file in news.claims:
            remote.results.claim(node, file)
        for control in news.controls:
            self._folder.log_control(*control)
        for change in news.changes:
            remote.results.apply(change)
        if news.is_behind:
            remote.ask_at = 0.0
        if news.is_last:
            self._is_done |= news.summary.status == "done" and not self._stopping
            remote.is_over = self._stopping = True

    def _assign(self, remote: _Remote) -> None:
        if self._stopping:
            remote.is_over = True
            return
        if remote.strikes >= MOST_STRIKES:
            remote.is_over = True
            self.fail(f"process '{remote.name}' was lost {MOST_STRIKES} times in a row. Ray's logs may say why.")
            return
        if remote.lives:
            _log.warning("Process '%s' was lost, and Ray has restarted it.", remote.name)
            remote.earlier_restarts += 1 + (remote.news.summary.restarts if remote.news else 0)
        # An actor takes calls in order, so the next answer is the new life's.
        remote.actor.assign.remote(
            replace(remote.assignment, restarted=bool(remote.lives), stubs=remote.results.begin_life())
        )
        remote.lives, remote.strikes, remote.ask_at = remote.lives + 1, remote.strikes + 1, 0.0

    def _lose(self, remote: _Remote, error: Exception) -> None:
        remote.is_over = True
        if remote.news:
            self.fail(f"process '{remote.name}' was lost with its actor or its machine. Ray's logs may say why.")
        else:
            self.fail(
                f"process '{remote.name}' could not start on the cluster: {gist(error)} "
                "Install the same version of vision-engine on every machine."
            )

    def _check_silence(self, remote: _Remote) -> None:
        is_silent = time.monotonic() - remote.heard_at > _SILENCE_SECONDS
        if remote.is_over:
            return
        if self._stopping and (is_silent or not remote.lives):
            remote.is_over = True
            if remote.lives and not self._graph.live:
                self.fail(f"process '{remote.name}' does not answer, so its results may be cut short.")
        elif is_silent and not remote.is_missed:
            remote.is_missed = True
            _log.warning("Waiting for Ray to place or start process '%s'.", remote.name)
