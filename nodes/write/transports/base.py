"""What the transports behind the delivery queue have in common."""

import os
import ssl
from pathlib import Path

import certifi

from engine.kit.errors import EngineError
from engine.kit.plain import PlainRecord
from nodes.write.formats.rows import to_json, utf8

TIMEOUT_SECONDS = 10.0
"""How long a receiver may take over one step, before that counts as a failure."""


class Transport:
    """`encode` runs on the node's thread. The other methods run one at a time, and may block."""

    is_instant = False
    """Whether `send` never blocks once it has worked, so that the node's own thread may call it."""

    def encode(self, envelope: PlainRecord) -> bytes:
        return utf8(to_json(envelope))

    def send(self, payload: bytes, is_event: bool) -> None:
        """Return once it is delivered, as far as the protocol can tell. `DeliveryQueue` says what exceptions mean."""
        raise NotImplementedError

    def maintain(self) -> None:
        """Called about ten times a second."""

    def close(self) -> None:
        raise NotImplementedError


def tls_context(certificate: Path | None) -> ssl.SSLContext:
    """It verifies a server and its name against the PEM file, or else against the public authorities."""
    try:
        context = ssl.create_default_context(cafile=certificate)
    except OSError as error:
        raise EngineError(f"'{certificate}' is no readable PEM certificate: {error.strerror}.") from None
    if not certificate:
        context.load_verify_locations(certifi.where())
    return context


def cause_of(error: BaseException) -> str:
    """A network error in a few words."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}). Name it, or its authority, in `certificate`"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ConnectionError) and error.errno:  # asyncio words these less clearly.
        return os.strerror(error.errno)
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
