"""One HTTP POST for each envelope."""

import asyncio
import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path

import aiohttp

from engine.kit.delivery import Undeliverable
from engine.kit.errors import EngineError
from nodes.write.transports.address import Address
from nodes.write.transports.base import TIMEOUT_SECONDS, Transport, cause_of, tls_context

_REJECTED = {400, 413, 415, 422}
"""The statuses that blame the message itself. Any other may pass, as a 404 does while a server starts."""


class Webhook(Transport):
    """It follows no redirect, which would send the results and credentials somewhere that the user did not name."""

    def __init__(self, address: Address, headers: Mapping[str, str], certificate: Path | None) -> None:
        self._address = address
        self._headers = {"Content-Type": "application/json", **headers}
        self._tls = tls_context(certificate)
        self._runner = asyncio.Runner()
        self._session: aiohttp.ClientSession | None = None
        self._nonce = secrets.token_bytes()

    def send(self, payload: bytes, is_event: bool) -> None:
        status = self._runner.run(self._post(payload))
        if status in _REJECTED:
            raise Undeliverable(f"{self._address} rejected it with status {status}.")
        if not 200 <= status < 300:
            remedy = " Give the address that it redirects to." if status < 400 else ""
            raise EngineError(f"{self._address} answered with status {status}.{remedy}")
        self._nonce = secrets.token_bytes()

    def maintain(self) -> None:
        """A turn of the event loop notices a kept connection that the server has closed."""
        self._runner.run(asyncio.sleep(0))

    def close(self) -> None:
        if self._session:
            self._runner.run(self._session.close())
        self._runner.close()

    async def _post(self, payload: bytes) -> int:
        self._session = self._session or aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS))
        # Each try of one message has the same key, by which a receiver can tell a repeat.
        key = hashlib.sha256(self._nonce + payload).hexdigest()[:32]
        headers = self._headers | {"Idempotency-Key": f'"{key}"'}
        request = self._session.post(
            self._address.url, data=payload, headers=headers, ssl=self._tls, allow_redirects=False
        )
        try:
            async with request as response:
                return response.status
        except aiohttp.ClientConnectorError as error:
            raise EngineError(f"{self._address}: {cause_of(error.__cause__ or error)}.") from None
        except aiohttp.ClientError as error:  # Its text may quote the URL.
            raise EngineError(f"{self._address} gave no proper answer ({type(error).__name__}).") from None
