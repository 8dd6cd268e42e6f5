"""What is sent to one open page. Only the newest message of each kind waits, so a slow page holds nothing up."""

import asyncio
import contextlib
import json
import struct
from typing import Any

from aiohttp import web

from engine.console.figures import Figures
from engine.observe.preview import Preview
from engine.run import Run

_MAX_ENTRIES = 200


class Viewer:
    def __init__(self, socket: web.WebSocketResponse, name: str) -> None:
        self.socket = socket
        self.is_visible = False
        self.camera_input = name
        """The input that its camera feeds, whichever it shows."""
        self.figures: Figures | None = None
        self.outcome: dict[str, Any] | None = None
        self._waiting: dict[object, dict[str, Any]] = {}
        self._pictures: dict[tuple[str, bool], Preview] = {}
        self._shown: dict[tuple[str, bool], Preview] = {}
        self._has_taken = True
        self._has_news = asyncio.Event()
        self.choose(name)

    def choose(self, name: str) -> None:
        """Show this input in full."""
        self.input = name
        self.serial = 0
        self.run: Run | None = None
        self.view: tuple[str, str] | None = None
        # The page's camera goes on, and sends no further picture until its last one is answered.
        self._waiting = {key: message for key, message in self._waiting.items() if message["type"] == "fed"}

    def follow(self, run: Run, figures: Figures) -> None:
        self.run = run
        self.figures = figures
        self.outcome = None
        self._waiting.pop(("journal", None, None), None)
        self.serial = 0
        self.timeline: object = None
        """The version of the timeline that the page has."""
        self._waiting.pop(("figures", None, None), None)  # They must come after the new outline.

    def tell(self, message: dict[str, Any]) -> None:
        self._waiting[message["type"], message.get("node"), message.get("param")] = message
        self._has_news.set()

    def note(self, entries: list[dict[str, Any]]) -> None:
        earlier = self._waiting.get(("journal", None, None), {"entries": []})["entries"]
        self.serial = entries[-1]["serial"]
        self.tell({"type": "journal", "input": self.input, "entries": [*earlier, *entries][-_MAX_ENTRIES:]})

    def watch(self, view: tuple[str, str] | None, is_visible: bool) -> None:
        self.view = view
        self.is_visible = is_visible
        self._pictures.clear()
        self._shown.clear()

    def show(self, name: str, preview: Preview) -> None:
        place = (name, preview.is_small)
        if self._shown.get(place) is not preview:
            self._shown[place] = self._pictures[place] = preview
            self._has_news.set()

    def took_picture(self) -> None:
        self._has_taken = True
        self._has_news.set()

    async def write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while await self._has_news.wait():
                self._has_news.clear()
                await self.flush()
                if self._has_taken and self._pictures:
                    place = next(iter(self._pictures))
                    self._has_taken = False
                    await self.socket.send_bytes(packed(self._pictures.pop(place), input=place[0]))

    async def flush(self) -> None:
        while self._waiting:
            await self.socket.send_json(self._waiting.pop(next(iter(self._waiting))))


def packed(picture: Preview | None, **more: object) -> bytes:
    """A header's length, the header as JSON, and the JPEG."""
    fields = vars(picture) if picture else {}
    header = json.dumps({key: value for key, value in fields.items() if key != "jpeg"} | more).encode()
    return struct.pack(">I", len(header)) + header + (picture.jpeg if picture else b"")
