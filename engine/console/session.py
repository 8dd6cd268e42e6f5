"""One input as all pages see it: its run, the pictures and events of that, and the user's edits."""

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from engine.console import corrections
from engine.console.edits import SELECTIONS, Edits
from engine.console.job import ShownJob
from engine.console.journal import Journal
from engine.console.outline import first_view
from engine.console.reels import Film, FilmShelf
from engine.contract.hooks import implements
from engine.contract.spec import ONLY_OUTPUT
from engine.kit.errors import EngineError, Refused, describe
from engine.kit.timing import DEFAULT_RATE
from engine.observe.film import FilmPacket
from engine.observe.folder import CONTROLS
from engine.run import Run
from engine.supervise.console_feed import ConsoleNews
from engine.supervise.protocol import Warned

MAX_MOMENTS = 2000
"""The events that a timeline shows. More could not be told apart on it."""
_MAX_TITLE_LENGTH = 120


class MayAwaitSelection(Protocol):
    def awaits_selection(self) -> bool:
        """Whether the node can do nothing until the user selects something."""


@dataclass
class RunReview:
    """What the console has gathered of one run."""

    film: Film = field(default_factory=Film)
    moments: list[dict[str, Any]] = field(default_factory=list)
    """What the nodes announced, for the timeline."""
    items: list[dict[str, Any]] | None = None
    """The results that can be corrected, once they have been read."""
    findings: dict[str, str] = field(default_factory=dict)
    """By node, those that corrections have changed."""
    corrections: int = 0


class InputSession:
    """A lossless run on a file is *reviewed*: it runs to its end at full speed, whatever the pages look at, and changes
    wait for the next run. Any other is watched as it goes, and changes apply at once.
    """

    def __init__(self, job: ShownJob, name: str, journal: Journal, shelf: FilmShelf) -> None:
        self._job = job
        self._name = name
        self._journal = journal
        self._shelf = shelf
        self.edits = Edits(lambda: self.run, lambda: self.is_reviewed)
        self.runs = 0
        self._length: float | None = None
        self.review = RunReview()
        self.awaits_selection = False
        self._begin()

    @property
    def run(self) -> Run:
        return self._job.runs[self._name]

    @property
    def is_reviewed(self) -> bool:
        """A run that is started again counts as the one before it did, until its sources have described themselves."""
        run = self.run
        infos = [run.tally.sources.get(name) for name in run.plan.sources]
        if not run.plan.live and all(info and info.is_finite for info in infos):
            self._length = max((info.frames or 0) / (info.rate or DEFAULT_RATE) for info in infos if info)
        return self._length is not None

    def again(self) -> None:
        """A run that had nothing to follow has left nothing worth keeping, so the new one takes its folder."""
        if self.run.has_started and (self.run.summary or self.is_reviewed):
            # A window or another node may have selected something, which only the log of controls shows.
            was_steered = bool(self.run.folder and (self.run.folder / CONTROLS).exists())
            self._job.again(self._name, replaces=self.awaits_selection and self.is_reviewed and not was_steered)
            self.review.film.discard()
            self._journal.clear(self._name)
            self.edits.begin_run()
            self._begin()

    def gesture(self, node: str, name: str, fields: Any) -> None:
        self.edits.gesture(node, name, fields)
        if name in SELECTIONS and self.awaits_selection and self.is_reviewed and not self._lacks_selection():
            self.again()

    def correct(self, node: str, key: int, value: str) -> None:
        review = self.review
        choices = {(item["node"], item["key"]): item["choices"] for item in review.items or ()}
        if value not in choices.get((node, key), ()):
            raise Refused("that result is not of this run.")
        try:
            review.findings[node] = corrections.correct(self.run, node, key, value)
        except OSError as error:
            raise Refused(describe(error)) from error
        review.items = None
        review.corrections += 1
        self._job.sum_up()

    def player(self) -> dict[str, Any] | None:
        """The timeline's ends and how far the pictures reach, in seconds, if the run is reviewed."""
        if not (self.is_reviewed and self._length):
            return None
        plan = self.run.plan
        film = self.review.film
        source = film.span((plan.sources[0], ONLY_OUTPUT)) or (0.0, 0.0)
        start, reached = film.span(first_view(plan) or ("", "")) or source
        end = max(start + self._length, reached)
        if self.run.summary and self.run.summary.status == "done" and not film.is_cut_short:
            end = reached = max(reached, source[1])
        return {"start": min(start, source[0]), "end": end, "reached": reached, "isCutShort": film.is_cut_short}

    def timeline_version(self) -> object:
        return self.runs, len(self.review.moments), bool(self.run.summary), self.review.corrections

    def timeline(self) -> dict[str, Any]:
        """What the nodes announced. Once a node lists its results for review, those take the place of its events."""
        review = self.review
        if review.items is None and self.run.summary:
            try:
                review.items = corrections.review_items(self.run)
            except (EngineError, OSError) as error:
                review.items = []
                logging.getLogger("engine").warning("The results cannot be corrected: %s", describe(error))
        listed = {item["node"] for item in review.items or ()}
        moments = [moment for moment in review.moments if moment["node"] not in listed]
        return {"type": "timeline", "items": review.items or [], "moments": moments}

    def _begin(self) -> None:
        self.runs += 1
        self.review = RunReview()
        self.awaits_selection = self._lacks_selection()
        self.run.on_console_news = partial(self._take, self.review)

    def _lacks_selection(self) -> bool:
        run = self.run
        selecting = (vertex for vertex in run.plan.nodes.values() if implements(vertex.kind, MayAwaitSelection))
        return any(vertex.spec.create(run.params(vertex.name)).awaits_selection() for vertex in selecting)

    def _take(self, review: RunReview, news: ConsoleNews) -> None:
        """Called on the run's thread. `review` tells an earlier run that is still ending from the present one."""
        if review is not self.review:
            return
        if isinstance(news, FilmPacket):
            self._shelf.keep(review.film, news)
        elif isinstance(news, Warned):
            self._journal.add(self._name, f"{news.host}: {news.text}", is_warning=True)
        else:
            self._journal.add(self._name, news.text, frame_time=news.time)
            if news.time is not None and not self.run.plan.live and len(review.moments) < MAX_MOMENTS:
                review.moments.append({"node": news.node, "time": news.time, "title": news.text[:_MAX_TITLE_LENGTH]})
