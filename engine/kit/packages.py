"""The installed packages that provide nodes. The shipped nodes are found in the same way as a third party's."""

import logging
from functools import cache
from importlib.metadata import EntryPoint, entry_points

DISTRIBUTION = "vision-engine"


@cache
def node_entry_points() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group="engine.nodes"))


def is_shipped(point: EntryPoint) -> bool:
    """Whether it was installed as part of the engine's own distribution."""
    return point.dist is not None and point.dist.name == DISTRIBUTION


def package_of(point: EntryPoint) -> str:
    return point.module.partition(".")[0]


def node_packages() -> set[str]:
    """The top-level packages that hold installed node types."""
    return set(map(package_of, node_entry_points()))


def show_info_logs() -> None:
    """Let the `INFO` messages of the engine and of node packages through, but not those of libraries."""
    for package in ("engine", *node_packages()):
        logging.getLogger(package).setLevel(logging.INFO)
