"""Getting a run's pictures, events and warnings to its console, on whichever host that is."""

import contextlib
import logging
from collections.abc import Callable, Iterator

from engine.graph.plan import RAY_DRIVER, Plan
from engine.kit.addresses import redact
from engine.observe.film import FilmPacket
from engine.supervise.hosts import Hosts
from engine.supervise.protocol import Announced, Warned

ConsoleNews = FilmPacket | Announced | Warned


class ConsoleFeed(logging.Handler):
    """`call` schedules a function on the supervisor's loop, where `receive` must be called too."""

    def __init__(self, plan: Plan, hosts: Hosts, call: Callable[..., None]) -> None:
        super().__init__(logging.WARNING)
        self._plan = plan
        self._hosts = hosts
        self._call = call
        self.on_news: Callable[[ConsoleNews], None] = lambda _: None

    def receive(self, news: ConsoleNews) -> None:
        """Take what a worker or another host has sent."""
        if isinstance(news, Warned):
            self.on_news(news)
        elif vertex := self._plan.nodes.get(news.node):
            self.on_news(news)
            if self._hosts.is_here(vertex.host):
                self._pass_on(news)

    @contextlib.contextmanager
    def forwarding_warnings(self) -> Iterator[None]:
        """While it lasts, this process's warnings go to other hosts' consoles. Ray's actors have their own way."""
        if self._hosts.others and RAY_DRIVER not in self._plan.hosts:
            logging.getLogger().addHandler(self)
        try:
            yield
        finally:
            logging.getLogger().removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        here = next(host for host in self._plan.hosts if self._hosts.is_here(host))
        self._call(self._pass_on, Warned(here, redact(record.getMessage())))

    def _pass_on(self, news: ConsoleNews) -> None:
        for host in set(self._hosts.others).intersection(self._hosts.traits.console_hosts):
            self._hosts.tell(host, news)
