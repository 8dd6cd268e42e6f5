"""The `processes:` table: how each process is reached when it runs on a host of its own."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

import pydantic

from engine.graph.document import Document
from engine.graph.model import Host
from engine.graph.params import explain
from engine.kit.addresses import host_and_port

PREFIX = "processes."


class _Entry(pydantic.BaseModel):
    address: str | None = None
    jpeg: Annotated[int, pydantic.Field(ge=1, le=100)] | None = Host.jpeg
    resources: dict[str, Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]] = {}

    @pydantic.field_validator("address")
    @classmethod
    def _is_tcp(cls, address: str | None) -> str | None:
        if address is None:
            return None
        address = address.strip() if "://" in address else f"tcp://{address.strip()}"
        try:
            if 0 < host_and_port(address)[1] < 65535:  # the stream takes the next port
                return address
        except ValueError:
            pass
        raise ValueError("should look like tcp://studio:7100")


def read_hosts(value: Any, names: Collection[str], changes: Mapping[str, Any], document: Document) -> dict[str, Host]:
    """An entry for each name. `changes` are `--set` values; those that start with `processes.` apply here."""
    table = document.mapping(("processes",), value, names, "process")
    entries = {name: document.mapping(("processes", name), table.get(name), _Entry.model_fields) for name in names}
    for address, changed in changes.items():
        if address.startswith(PREFIX):
            where, (name, _, key) = Document(f"--set {address}"), address.removeprefix(PREFIX).partition(".")
            name, key = where.choice((), name, names, "process"), where.choice((), key, _Entry.model_fields, "key")
            entries[name][key], document.places["processes", name, key] = changed, where.name
    hosts = {}
    for name, entry in entries.items():
        try:
            hosts[name] = Host(**_Entry.model_validate(entry).model_dump())
        except pydantic.ValidationError as error:
            raise document.error(
                ("processes", name, str(error.errors()[0]["loc"][0])), f"{name}.{explain(error)}"
            ) from error
    return hosts
