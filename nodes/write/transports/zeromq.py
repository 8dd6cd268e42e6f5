"""Where a ZeroMQ publisher listens."""

import socket
from pathlib import Path

from engine.kit.addresses import endpoint
from engine.kit.errors import EngineError
from nodes.write.transports.address import Address


def endpoint_for(address: Address, copy: int) -> str:
    """Each of several inputs takes the next port, or adds its number to the socket's name."""
    if address.scheme == "tcp":
        return endpoint(address.host, address.port + copy)
    path = Path(f"{address.path}-{copy}" if copy else address.path)
    # ZeroMQ deletes whatever has that name, and says nothing.
    if path.is_symlink() or (path.exists() and (not path.is_socket() or _is_listening(path))):
        raise EngineError(f"{path} is a file, or a socket that is in use. Choose another name for the address.")
    return f"ipc://{path}"


def _is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
