"""What is sent to one open page. Only the newest message of each kind waits, so a slow page holds nothing up."""

import asyncio
import contextlib
import json
import struct
from typing import Any

from aiohttp import web

from engine.observe.preview import Preview


class Viewer:
    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self.view: tuple[str, str] | None = None
        self._waiting: dict[object, dict[str, Any]] = {}
        self._picture: Preview | None = None
        self._has_taken = True
        self._stirred = asyncio.Event()

    def tell(self, message: dict[str, Any]) -> None:
        self._waiting[message["type"], message.get("node"), message.get("param")] = message
        self._stirred.set()

    def watch(self, view: tuple[str, str] | None) -> None:
        self.view, self._picture = view, None

    def show(self, preview: Preview) -> None:
        if (preview.node, preview.port) == self.view:
            self._picture = preview
            self._stirred.set()

    def took_picture(self) -> None:
        self._has_taken = True
        self._stirred.set()

    async def write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while await self._stirred.wait():
                self._stirred.clear()
                while self._waiting:
                    await self.socket.send_json(self._waiting.pop(next(iter(self._waiting))))
                if self._has_taken and (picture := self._picture):
                    self._picture, self._has_taken = None, False
                    await self.socket.send_bytes(_packed(picture))


def _packed(picture: Preview) -> bytes:
    """A header's length, the header as JSON, and the JPEG."""
    header = json.dumps({key: value for key, value in vars(picture).items() if key != "jpeg"}).encode()
    return struct.pack(">I", len(header)) + header + picture.jpeg
