"""How the runs differ from their pipeline file: by the command's options, and by the changes since."""

import os
from pathlib import Path
from typing import Any

from engine.console.job import ShownJob
from engine.contract.params import is_uri
from engine.graph.inputs import URI
from engine.kit.variables import hide_values
from engine.run import Run


def tuning_of(job: ShownJob) -> dict[tuple[str, ...], Any]:
    """The values that differ from the pipeline file, by their key paths in it."""
    first = next(iter(job.runs.values()))
    options = {("mode",): first.options.mode and first.plan.mode, ("seed",): first.options.seed}
    tuning: dict[tuple[str, ...], Any] = {key: value for key, value in options.items() if value is not None}
    if any(run.options.input is not None for run in job.runs.values()):
        tuning |= {("inputs", name): None for name in job.pipeline.inputs if name not in job.runs}
    for name, run in job.runs.items():
        for (node, param), value in _own_values(run).items():
            vertex = run.plan.nodes[node]
            place = ("inputs", name)
            if not name:
                tuning["nodes", node, "params", param] = value
            elif param == vertex.spec.input_param and run.options.input is not None:
                tuning[*place, URI] = value
            else:
                tuning[*place, node, param] = value
    return tuning


def _own_values(run: Run) -> dict[tuple[str, str], Any]:
    values = {}
    for node, vertex in run.plan.nodes.items():
        for param in sorted({*vertex.overridden, *run.changes.get(node, ())}):
            value = run.params(node)[param]
            before = vertex.params.get(param)
            if value is None and before is None and vertex.spec.params.model_fields[param].default is None:
                continue  # It was set and then undone.
            # A path on the command line starts at the current folder, and one in the file at the file.
            if is_uri(vertex.spec.annotation(param)) and value and os.path.lexists(value):
                value = hide_values(str(Path(value).absolute()))
            # Under `extends` mappings merge, so a removed name must be set to null.
            if isinstance(before, dict) and isinstance(value, dict) and not run.plan.input_name:
                value = value | dict.fromkeys(before.keys() - value.keys())
            values[node, param] = value
    return values
