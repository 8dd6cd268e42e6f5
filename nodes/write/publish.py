"""The `publish` node."""

from pathlib import Path
from typing import ClassVar

import zmq

from engine import EngineError, Node
from engine.kit.addresses import host_and_port, is_loopback
from engine.kit.plain import Exact
from nodes.write.formats.pub_socket import Publisher

FORMAT_VERSION = 1


class Publish(Node):
    """Send each message on a ZeroMQ PUB socket as msgpack, with its frame's number, size and capture time."""

    supersedes: ClassVar = {"address": ("live_only",)}
    read_at_start = ("live_only",)

    address: str = "tcp://127.0.0.1:5556"
    """Where subscribers connect. Beyond loopback it needs `key`. With several inputs, each takes the next port."""
    key: Path | None = None
    """A `.key_secret` file. Only subscribers whose `.key` files lie beside it get in."""
    live_only: bool = False
    """Publish only in live mode. Setting `address` for one run turns this off."""

    def check(self) -> None:
        host, port = host_and_port(self.address)
        if not port:
            raise ValueError(f"address '{self.address}' needs a port that subscribers know, such as 5556")
        if not is_loopback(host) and not self.key:
            raise ValueError(
                f"{self.address} is open to the network. Run `engine keys DIR`, and set key to a secret there."
            )

    def why_idle(self, name: str, live: bool) -> str | None:
        return "" if self.live_only and not live else None

    def open(self) -> None:
        self._publisher: Publisher | None = None
        if self.why_idle("", self.context.live) is not None:  # A console keeps idle nodes in the run.
            return
        try:
            host, port = host_and_port(self.address)
            self._publisher = Publisher(host, port + self.context.copy, self.key, self.context.live)
        except zmq.ZMQError as error:
            remedy = f"Choose another with --set {self.context.name}.address=tcp://127.0.0.1:PORT."
            raise EngineError(f"cannot listen on {self.address}: {zmq.strerror(error.errno or 0)}. {remedy}") from error
        except (OSError, ValueError) as error:
            raise EngineError(f"{self.key} is no usable key: {error}.") from error
        self._simplifier = Exact(decimals=17, largest_array=1024)

    def process(self, message: object) -> None:
        if self._publisher:
            record = {"version": FORMAT_VERSION, **self.context.stamp._asdict()}
            record |= {"input": self.context.input_name} if self.context.input_name else {}
            self._publisher.send(record | {"message": self._simplifier.plain(message)})

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()
