"""The measured graphs, run through `engine run` as a user would."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tools.bench.children import ROOT, Reading, metered

PROBES = "tools.bench.probes"
TINY = (16, 16)
TRACKING_ONLY = ("--skip", "annotated")


def chain(relays: int, size: tuple[int, int], count: int, apart: bool = False, in_place: bool = False) -> Reading:
    """A source, nodes that pass each frame on, and a sink; if `apart`, each has its own process."""
    nodes: dict[str, Any] = {
        "n0": {"type": f"{PROBES}:Fresh", "params": {"width": size[0], "height": size[1], "count": count}}
    }
    nodes["n0"]["params"]["in_place"] = in_place
    for index in range(relays):
        nodes[f"n{index + 1}"] = {"type": f"{PROBES}:Relay", "inputs": {"frame": f"n{index}"}}
    nodes["sink"] = {"type": f"{PROBES}:Sink", "inputs": {"frame": f"n{relays}"}}
    if apart:
        nodes = {name: node | {"process": name} for name, node in nodes.items()}
    return _run(nodes)


def basketball(video: Path, *options: str) -> Reading:
    """The shipped pipeline, with a sink on the tracker's results."""
    nodes = YAML(typ="safe").load(ROOT / "configs" / "basketball.yaml")["nodes"]
    nodes["sink"] = {"type": f"{PROBES}:QuickSink", "inputs": {"message": "tracker.tracks"}}
    return _run(nodes, "-i", str(video), *options)


def _run(nodes: dict[str, Any], *options: str) -> Reading:
    def arguments(result: Path) -> list[object]:
        nodes["sink"]["params"] = {"result": str(result)}
        config = result.with_name("pipeline.yaml")
        config.write_text(json.dumps({"mode": "lossless", "nodes": nodes}))
        return ["engine", "run", config, "--headless", "-o", result.with_name("out"), *options]

    return metered(arguments)
