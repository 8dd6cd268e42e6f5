"""Asking Ray for an actor for each host. Where they go is Ray's choice."""

import contextlib
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from engine.graph.plan import RAY_DRIVER, Plan
from engine.kit.errors import Refused
from engine.kit.ray import gist, joined
from engine.supervise.ray.actor import EngineHost
from engine.supervise.ray.shipping import files_for, is_small_file, paths_in

_OWN_OPTIONS = {"CPU": "num_cpus", "GPU": "num_gpus", "memory": "memory"}


class Actors:
    """The actors of one command. Each file gets its own set of them, and cameras share one set for each machine."""

    def __init__(self, address: str, plans: Sequence[Plan]) -> None:
        self._address = address
        self._files = {name: file for plan in plans for name, file in files_for(plan).items()}
        self._sets: dict[object, tuple[dict[str, Any], contextlib.ExitStack]] = {}
        self._users: Counter[object] = Counter()
        self._packs = 0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def used_by(self, plan: Plan) -> Iterator[dict[str, Any]]:
        """The actor of each of the plan's hosts, by name."""
        with joined(self._address, self._files):
            with self._lock:
                key = self._key_of(plan)
                if key not in self._sets:
                    releasing = contextlib.ExitStack()
                    self._sets[key] = releasing.enter_context(_actors_for(plan)), releasing
                self._users[key] += 1
            try:
                yield self._sets[key][0]
            finally:
                with self._lock:
                    self._users[key] -= 1
                    if not self._users[key]:
                        self._sets.pop(key)[1].close()

    def _key_of(self, plan: Plan) -> object:
        if not plan.live:
            return plan.copy
        tied = frozenset(host for host in _wanted(plan) if reads_this_machine(plan, host))
        self._packs = self._packs or packs_that_fit(_wanted(plan), _machines())
        return tied, 0 if tied == _wanted(plan).keys() else plan.copy % self._packs


def packs_that_fit(wanted: dict[str, dict[str, float]], machines: list[dict[str, float]]) -> int:
    """How many sets of actors the cameras get: one for each machine, or fewer if the resources are short."""
    total = sum(map(Counter, wanted.values()), Counter[str]())
    fits = (int(round(sum(has.get(key, 0) for has in machines) / amount, 4)) for key, amount in total.items())
    return max(min([len(machines), *fits]), 1)


def _wanted(plan: Plan) -> dict[str, dict[str, float]]:
    hosts = {name: host for name, host in plan.hosts.items() if name != RAY_DRIVER}
    return {name: {key: amount for key, amount in host.resources.items() if amount} for name, host in hosts.items()}


def _machines() -> list[dict[str, float]]:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


@contextlib.contextmanager
def _actors_for(plan: Plan) -> Iterator[dict[str, Any]]:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

    wanted = _wanted(plan)
    bundles = {name: resources for name, resources in wanted.items() if resources}
    check_resources(bundles, _machines())
    with contextlib.ExitStack() as releasing:
        actors = {}
        try:
            # All or none, so that several runs never each hold a part of what the others wait for.
            group = ray.util.placement_group(list(bundles.values())) if bundles else None
            if group:
                releasing.callback(ray.util.remove_placement_group, group)
            for name, resources in wanted.items():
                options: dict[str, Any] = {"num_cpus": 0, "max_restarts": -1 if plan.live else 0}
                options |= {_OWN_OPTIONS[key]: amount for key, amount in resources.items() if key in _OWN_OPTIONS}
                options["resources"] = {key: amount for key, amount in resources.items() if key not in _OWN_OPTIONS}
                if group and resources:
                    options["scheduling_strategy"] = PlacementGroupSchedulingStrategy(group, list(bundles).index(name))
                elif reads_this_machine(plan, name):
                    here = ray.get_runtime_context().get_node_id()
                    options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(here, soft=False)
                elif plan.copies > 1:
                    options["scheduling_strategy"] = "SPREAD"
                actors[name] = ray.remote(EngineHost).options(**options).remote()
                releasing.callback(ray.kill, actors[name])
        except ValueError as error:
            raise Refused(f"Ray refuses the resources: {gist(error)} Change them under 'processes:'.") from error
        yield actors


def reads_this_machine(plan: Plan, host: str) -> bool:
    """Whether one of the host's sources reads a file, folder or camera that cannot be sent to another machine."""
    for source in (plan.nodes[name] for name in plan.sources if plan.nodes[name].host == host):
        uri = str(source.params.get(source.spec.input_param or "", ""))
        has_scheme = re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:|\$\{", uri) and not uri.startswith("file:")
        if (uri and not has_scheme) or any(path.exists() and not is_small_file(path) for path in paths_in(source)):
            return True
    return False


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
        available = sum(has.get(key, 0) for has in machines)
        if round(amount, 4) > available:
            raise Refused(f"the processes ask for {amount:g} {key} in all, and the cluster has {available:g}. {remedy}")
