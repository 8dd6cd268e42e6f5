"""Letting in only the subscribers whose public keys are known."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path

import zmq
from zmq.auth.base import Authenticator


def start_guard(context: zmq.Context, keys: Path) -> None:
    """Check each CURVE client against the `.key` files in a folder, until the context ends.

    pyzmq's `ThreadAuthenticator` waits in the default event loop, which cannot watch a socket on Windows.
    """
    guard = Authenticator(context)
    guard.configure_curve("*", keys)
    guard.start()
    threading.Thread(target=_answer, args=[guard], name="publish guard", daemon=True).start()


def _answer(guard: Authenticator) -> None:
    with guard.zap_socket, suppress(zmq.ContextTerminated):
        while True:
            asyncio.run(guard.handle_zap_message(guard.zap_socket.recv_multipart()))
