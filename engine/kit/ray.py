"""Joining a Ray cluster. Nothing here ever starts one."""

import contextlib
import logging
import os
import shutil
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from engine.kit.addresses import is_loopback
from engine.kit.errors import Refused

_CONNECT_SECONDS = 5
_lock = threading.Lock()
_users: list[object] = []


@contextlib.contextmanager
def joined(address: str, files: Mapping[str, Path] | None = None) -> Iterator[None]:
    """`files` appear in each worker's working folder, under these names. Runs in one process share the connection."""
    with _lock:
        if not _users:
            _join(address, files or {})
        elif _users[0] != (address, files):
            raise Refused("another run of this program is using Ray, with other files. Let that one end first.")
        _users.append((address, files))
    try:
        yield
    finally:
        with _lock:
            if _users.pop() and not _users:
                import ray

                ray.shutdown()


def gist(error: Exception) -> str:
    """The last line of one of Ray's long errors, which names the cause."""
    return (str(error).strip() or type(error).__name__).splitlines()[-1][:300].rstrip(". ") + "."


def _join(address: str, files: Mapping[str, Path]) -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")  # it would take SIGTERM for a crash
    options: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    parts = None if address == "auto" else _host_and_port(address)
    try:
        import ray
    except ImportError as error:
        raise Refused('--ray needs Ray. In the project\'s folder, run: pip install ".[ray]"') from error
    if parts and not is_loopback(own_ip := _own_ip_towards(*parts)):
        options["_node_ip_address"] = own_ip
    with tempfile.TemporaryDirectory() as staged:
        for name, file in files.items():
            Path(staged, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(staged, name))
        try:
            ray.init(address, runtime_env={"working_dir": staged} if files else None, **options)
        except Exception as error:
            raise Refused(f"cannot join Ray at {address}: {gist(error)} Run this where `ray start` has run.") from error


def _host_and_port(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    raise Refused(f"--ray takes the head's HOST:PORT, or auto, not '{address}'.")


def _own_ip_towards(host: str, port: int) -> str:
    """This machine's address on the route to the head. It also detects a dead head in seconds, which takes
    Ray minutes.
    """
    try:
        with socket.create_connection((host, port), _CONNECT_SECONDS) as probe:
            return str(probe.getsockname()[0])
    except OSError as error:
        reason = error.strerror or "timed out"
        raise Refused(f"Ray does not answer at {host}:{port}: {reason}. Give the address from `ray start`.") from error
