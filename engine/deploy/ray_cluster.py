"""Joining a Ray cluster, and asking it for one actor for each host. Where they go is Ray's choice."""

import contextlib
import logging
import os
import socket
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from engine.deploy.ray_host import EngineHost
from engine.deploy.ray_luggage import reads_this_machine
from engine.graph.model import Graph
from engine.kit.addresses import is_loopback
from engine.kit.errors import Refused

_CONNECT_SECONDS = 5
_OWN_OPTIONS = {"CPU": "num_cpus", "GPU": "num_gpus", "memory": "memory"}


@contextlib.contextmanager
def joined(address: str) -> Iterator[None]:
    """Never starts a cluster."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise Refused('--ray needs Ray. In the project\'s folder, run: pip install ".[ray]"') from error
    own_ip = None if address == "auto" else _own_ip_towards(address)
    options: dict[str, Any] = {"_node_ip_address": own_ip} if own_ip and not is_loopback(own_ip) else {}
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except Exception as error:
        raise Refused(
            f"cannot join Ray at {address}: {gist(error)} Run this on a machine where `ray start` has been run."
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def start_actors(graph: Graph) -> dict[str, Any]:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

    wanted = {name: {k: amount for k, amount in host.resources.items() if amount} for name, host in graph.hosts.items()}
    bundles = {name: resources for name, resources in wanted.items() if resources}
    check_resources(bundles, [node["Resources"] for node in ray.nodes() if node["Alive"]])
    actor, actors = ray.remote(EngineHost), {}
    try:
        # All or none, so that several runs never each hold a part of what the others wait for.
        group = ray.util.placement_group(list(bundles.values())) if bundles else None
        for name, resources in wanted.items():
            options: dict[str, Any] = {"num_cpus": 0, "max_restarts": -1 if graph.live else 0}
            options |= {_OWN_OPTIONS[key]: amount for key, amount in resources.items() if key in _OWN_OPTIONS}
            options["resources"] = {key: amount for key, amount in resources.items() if key not in _OWN_OPTIONS}
            if group and resources:
                options["scheduling_strategy"] = PlacementGroupSchedulingStrategy(group, list(bundles).index(name))
            elif reads_this_machine(graph, name):
                here = ray.get_runtime_context().get_node_id()
                options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(here, soft=False)
            actors[name] = actor.options(**options).remote()
    except ValueError as error:
        raise Refused(f"Ray does not accept the resources: {gist(error)} Change them under 'processes:'.") from error
    return actors


def check_resources(wanted: dict[str, dict[str, float]], machines: list[dict[str, float]]) -> None:
    """Refuse what these machines could not give even if they were idle."""
    remedy = "Ask for less under 'processes:', or add a machine with `ray start --resources`."
    total: Counter[str] = Counter()
    for name, resources in wanted.items():
        total.update(resources)
        if not any(all(has.get(key, 0) >= amount for key, amount in resources.items()) for has in machines):
            listed = ", ".join(f"{key}: {amount:g}" for key, amount in resources.items())
            raise Refused(f"no machine of the cluster has what '{name}' asks for ({listed}). {remedy}")
    for key, amount in total.items():
        if round(amount, 4) > (available := sum(has.get(key, 0) for has in machines)):
            raise Refused(f"the processes ask for {amount:g} {key} in all, and the cluster has {available:g}. {remedy}")


def gist(error: Exception) -> str:
    """Ray's errors run to many lines, of which the last names the cause."""
    return (str(error).strip() or type(error).__name__).splitlines()[-1][:300].rstrip(". ") + "."


def _own_ip_towards(address: str) -> str:
    """Also finds out in seconds that nothing answers, which takes Ray minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError(address)
        with socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS) as probe:
            return str(probe.getsockname()[0])
    except ValueError as error:
        raise Refused(f"--ray takes the head's HOST:PORT, or auto, not '{address}'.") from error
    except OSError as error:
        reason = error.strerror or "timed out"
        raise Refused(
            f"Ray does not answer at {address}: {reason}. Give the address that `ray start` showed."
        ) from error
