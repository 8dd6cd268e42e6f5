"""A folder of CURVE keys, in ZeroMQ's certificate format.

`NAME.key_secret` is what the process of that name holds, and `NAME.key` lets it in elsewhere. A process
with no key of its own uses the pair named `shared`.
"""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import zmq.auth

from engine.kit.errors import Refused

SHARED = "shared"


def make_keys(folder: Path, names: Iterable[str]) -> None:
    """Write a new pair for each name. A key that exists is never replaced."""
    names = list(names)
    paths = [folder / f"{name}{suffix}" for name in names for suffix in (".key", ".key_secret")]
    if taken := [path for path in paths if path.exists()]:
        raise Refused(f"{taken[0]} exists. Remove it to make it anew, or name another folder.")
    old_mask = os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as drafts:  # all or none, on a full disk too
            for draft in [Path(file) for name in names for file in zmq.auth.create_certificates(drafts, name)]:
                draft.replace(folder / draft.name)
    except OSError as error:
        raise Refused(f"cannot write to {folder}: {error.strerror}. Name another folder.") from error
    finally:
        os.umask(old_mask)


@dataclass(frozen=True)
class Keys:
    """One process's own pair, and the public key of each process that it talks to."""

    public: bytes
    secret: bytes
    peers: dict[str, bytes]

    @classmethod
    def read(cls, folder: Path, own: str, peers: Iterable[str]) -> "Keys":
        public, secret = _read(folder, own, ".key_secret")
        assert secret
        return cls(public, secret, {peer: _read(folder, peer, ".key")[0] for peer in peers})


def _read(folder: Path, name: str, suffix: str) -> tuple[bytes, bytes | None]:
    path = next((path for stem in (name, SHARED) if (path := folder / f"{stem}{suffix}").exists()), None)
    if path is None:
        raise Refused(f"{folder} has no {name}{suffix}. Make the keys with `engine keys {folder}`, and copy them here.")
    try:
        public, secret = zmq.auth.load_certificate(path)
    except (OSError, ValueError) as error:
        raise Refused(f"{path} cannot be read as a key. Copy it again.") from error
    if len(public) != 40 or (suffix == ".key_secret" and len(secret or b"") != 40):
        raise Refused(f"{path} holds no whole key. Copy it again.")
    return public, secret
