"""The other hosts of a run, as one supervisor knows them.

No host is in charge. Each tells all the others its state, and each supervisor goes on when the states allow it.
A host that needs a fresh start, after a restart or a cut, raises the epoch; the others follow the highest.
"""

import asyncio
import functools
import logging
import operator
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from engine.context import SourceInfo
from engine.graph.plan import Plan, Traits
from engine.observe.summary import Tally
from engine.supervise import protocol
from engine.supervise.gateway import Gateway
from engine.supervise.sounds import ReceivedSounds
from engine.transport.link import Link
from engine.transport.network import HostNetwork
from engine.transport.scratch import ScratchSpace

_log = logging.getLogger(__name__)
_STATE_SECONDS = 0.25
"""The interval at which a host sends its counters to the others."""
_SLOW_STATE_SECONDS = 2.0
"""The same on a slow link."""
_SHUTDOWN_SECONDS = 2.0
"""How long a live or failed run waits for the other hosts to learn that it has ended."""


class Hosts:
    """The other hosts' states. Without a `network` there are none, and nothing waits for them."""

    def __init__(
        self, plan: Plan, network: HostNetwork | None, tally: Tally, on_news: Callable[[object], None]
    ) -> None:
        self._plan = plan
        self._network = network
        self._tally = tally
        self._on_news = on_news
        self.others = [name for name in plan.hosts if network and name != network.here]
        self._needed = [name for name in self.others if network and plan.needs_host(network.here, name)]
        """The hosts without which no frames flow here."""
        self.states: dict[str, protocol.HostState] = {}
        self.own = protocol.HostState(plan.traits)
        self.gateway: Gateway | None = None
        self._told_at = 0.0
        sound_users = [each for each in plan.nodes.values() if each.needs_sound and self.is_here(each.host)]
        self._sounds = ReceivedSounds(
            {each.source for each in sound_users if not self.is_here(plan.nodes[each.source].host)}
        )
        self._sounds_sent: dict[protocol.CopySound, int] = {}
        """The epoch in which each copy was sent. It is sent again in a later epoch, since a cut link may
        have lost it.
        """

    @property
    def epoch(self) -> int:
        return self.own.epoch

    @property
    def traits(self) -> Traits:
        return functools.reduce(operator.or_, (state.traits for state in self.states.values()), self.own.traits)

    def have_described(self) -> bool:
        """Whether every needed host has reported, their sources and ours are described, and any sound has arrived."""
        hosts = {name: self._plan.nodes[name].host for name in self._plan.sources}
        sources = {name for name, host in hosts.items() if self.is_here(host) or host in self._needed}
        are_known = self.states.keys() >= set(self._needed) and self._tally.sources.keys() >= sources
        return are_known and not self.own.lacks_sound

    def absent(self) -> list[str]:
        links = list(self.gateway.exchange.links.values()) if self.gateway else []
        return [link.peer for link in links if not link.session]

    def is_here(self, host: str) -> bool:
        return host not in self.others

    async def run(self, scratch: ScratchSpace) -> None:
        """Keep the links until cancelled."""
        if not (self.others and self._network):
            await asyncio.Event().wait()
            return
        self.gateway = Gateway(self._plan, self._network, scratch, self)
        linking = asyncio.create_task(self.gateway.run())
        try:
            while not (await asyncio.wait([linking], timeout=_STATE_SECONDS))[0]:
                self._tally.rejected = self.gateway.exchange.rejected
                self._check_absences()
                if self._is_state_due(self.gateway.exchange.links.values()):
                    self.publish()
            linking.result()
        finally:
            linking.cancel()
            await asyncio.wait([linking])
            self._sounds.close()

    def _is_state_due(self, links: Iterable[Link]) -> bool:
        """Whether to send the periodic state. It only updates counters, since other changes are sent at once."""
        linked = [link for link in links if link.session]
        now = time.monotonic()
        is_slow = any(not link.is_keeping_up or link.round_trip > _STATE_SECONDS for link in linked)
        is_due = bool(linked) and (not is_slow or now - self._told_at > _SLOW_STATE_SECONDS)
        self._told_at = now if is_due else self._told_at
        return is_due

    def publish(self, **changes: Any) -> None:
        self.own = replace(self.own, **changes)
        if self.others:
            counters = {
                name: self._tally.of(name) for name, node in self._plan.nodes.items() if self.is_here(node.host)
            }
            for host in self.others:
                self.tell(host, replace(self.own, counters=counters))

    def tell(self, host: str, message: object) -> None:
        if self.gateway:
            self.gateway.tell(host, message)

    def offer(self, message: object) -> None:
        """Send an optional message to each host whose link has no backlog, so that a slow link is never made slower."""
        for link in self.gateway.exchange.links.values() if self.gateway else ():
            if link.is_keeping_up:
                for host in self.others:
                    if self._network and self._network.next_hop(host) == link.peer:
                        self.tell(host, message)

    def raise_epoch(self) -> None:
        self.publish(epoch=self.epoch + 1)

    def all_synced(self) -> bool:
        return all(host in self.states and self.states[host].synced == self.epoch for host in self._needed)

    def all_drained(self) -> bool:
        """Whether the sources are done, or some host has ended the run for all."""
        states = [self.own, *self.states.values()]
        drained = {source for state in states if state.synced == self.own.synced for source in state.drained}
        return drained.issuperset(self._plan.streams) or self.have_ended()

    def have_ended(self) -> bool:
        return any(state.closed for state in self.states.values())

    async def announce_end(self, is_forced: Callable[[], bool]) -> None:
        """Tell the other hosts that the run has ended, and wait until they have confirmed it."""
        self.publish(closed=True)
        if not self.gateway:
            return
        self.gateway.exchange.is_ending_run = True
        links = list(self.gateway.exchange.links.values())
        is_urgent = self._plan.live or self.own.failures
        short_wait = _SHUTDOWN_SECONDS + 6 * max((link.round_trip for link in links), default=0)
        confirmed_at = 0.0
        until = time.monotonic() + (short_wait if is_urgent else self._plan.patience)
        while any(link.incarnation_id for link in links) and not is_forced() and time.monotonic() < until:
            if all(state.closed for state in self.states.values()):
                confirmed_at = confirmed_at or time.monotonic()
                if time.monotonic() - confirmed_at > (0.5 if all(link.is_flushed for link in links) else short_wait):
                    return
            await asyncio.sleep(0.02)

    def _check_absences(self) -> None:
        assert self.gateway
        for link in self.gateway.exchange.links.values():
            away = time.monotonic() - (link.down_since or time.monotonic())
            if not self._plan.live and away > self._plan.patience and not self.own.closed:
                self.give_up(link.peer, f"'{link.peer}' has been out of reach for {self._plan.patience:g} s.")

    def give_up(self, host: str, reason: str) -> None:
        self.states[host] = replace(self.states.get(host, protocol.HostState()), closed=True)
        self._on_news(protocol.Failure(reason))

    # What the gateway reports.

    def receive(self, host: str, message: Any, clock_offset: float) -> None:
        if isinstance(message, protocol.HostState):
            self._adopt(host, message, clock_offset)
        elif isinstance(message, protocol.SoundCopy):
            self._sounds.keep(message)
            self._adopt_sources(self._tally.sources.keys() - self.own.sources.keys(), self._tally.sources)
            message = None
        self._on_news(message)

    def _adopt_sources(self, names: Iterable[str], told: dict[str, SourceInfo]) -> None:
        self._tally.sources |= {name: self._sounds.as_seen_here(name, told[name]) for name in names}
        lacking = self._sounds.lacking(self._tally.sources)
        if lacking != self.own.lacks_sound:
            self.publish(lacks_sound=lacking)

    def _adopt(self, host: str, state: protocol.HostState, clock_offset: float) -> None:
        theirs = {name for name, vertex in self._plan.nodes.items() if vertex.host == host}
        self.states[host] = state
        self._adopt_sources(theirs & {*state.sources}, state.sources)
        for counters in state.counters.values():
            counters.last = counters.last and counters.last._replace(captured=counters.last.captured - clock_offset)
        self._tally.update({name: counters for name, counters in state.counters.items() if name in theirs})
        if state.epoch > self.epoch:
            self.publish(epoch=state.epoch)
        for order in (protocol.CopySound(source, host) for source in state.lacks_sound if source in self.own.sources):
            if self._sounds_sent.get(order) != self.epoch:
                self._sounds_sent[order] = self.epoch
                self._on_news(order)
        for failure in state.failures:
            self._on_news(failure)
        if state.stopping:
            self._on_news(protocol.Stop())

    def connected(self, link: Link) -> None:
        self.publish(epoch=self.epoch + self._plan.live)
        self._on_news(None)

    def lost_message(self, link: Link) -> None:
        if self._plan.live:
            self.connected(link)
        else:
            self.give_up(link.peer, f"'{link.peer}' sent a message that cannot be read, so frames may be missing.")

    def refused(self, reason: str) -> None:
        if self._plan.live and self._tally.has_started:
            _log.warning("%s", reason)
        else:
            self.give_up(self.others[0], reason)
