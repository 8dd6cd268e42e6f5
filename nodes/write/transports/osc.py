"""Open Sound Control: one bundle for each record, with one address for each of its fields."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import OscMessageBuilder

from engine.kit.plain import PlainRecord
from nodes.write.formats.rows import utf8
from nodes.write.transports.address import Address, escaped
from nodes.write.transports.udp import Udp

_MAX_FLOAT32 = float(np.finfo(np.float32).max)


class Osc(Udp):
    """It uses only int32, float32 and strings, which every receiver knows."""

    def __init__(self, address: Address, prefix: str) -> None:
        super().__init__(address)
        self._prefix = f"/{prefix}" if prefix else ""

    def encode(self, envelope: PlainRecord) -> bytes:
        record = envelope["message"]
        bundle = OscBundleBuilder(IMMEDIATELY)
        for address, values in _fields(self._prefix, record if isinstance(record, dict) else {"value": record}):
            message = OscMessageBuilder(address)
            for value in values:
                message.add_arg(_argument(value))
            bundle.add_content(message.build())
        return bundle.build().dgram


def _fields(address: str, value: Any) -> Iterator[tuple[str, list[Any]]]:
    """A flat list gives several arguments, and any other container a further level. `None` gives nothing."""
    if isinstance(value, list) and all(isinstance(item, int | float | str) for item in value):
        yield address, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(f"{address}/{escaped(str(name))}", item)
    elif value is not None:
        yield address, [value]


def _argument(value: int | float | str) -> int | float | str:
    if isinstance(value, str):
        return utf8(value).decode().replace("\0", "")  # A zero would end the string, and shift what follows.
    if isinstance(value, int) and abs(value) < 2**31:
        return int(value)
    return float(min(max(value, -_MAX_FLOAT32), _MAX_FLOAT32))
