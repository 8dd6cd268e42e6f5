"""What `-i` and a pipeline's `inputs` stand for."""

import glob
import os
import re

from engine.graph.inputs import MAX_INPUTS, TOO_MANY_INPUTS, names_for
from engine.kit.addresses import is_address
from engine.kit.errors import Refused, folded
from engine.kit.variables import fill
from engine.pipeline import Pipeline


def named_inputs(given: list[str], pipeline: Pipeline) -> dict[str, str | None]:
    """Each input's URI by its name, or `None` for one that the pipeline lists. If none is given, all listed inputs are
    used.
    """
    if not given:
        return dict.fromkeys(pipeline.inputs)
    spellings = {folded(name): name for name in pipeline.inputs}
    listed = [spellings[folded(text)] for text in given if folded(text) in spellings]
    uris = expand([text for text in given if folded(text) not in spellings], pipeline)
    if len(listed) + len(uris) > MAX_INPUTS:
        raise Refused(f"-i: {TOO_MANY_INPUTS}")
    return dict.fromkeys(listed) | dict(zip(names_for(uris, listed), uris, strict=True))


def expand(given: list[str], pipeline: Pipeline) -> list[str]:
    """Replace each glob pattern by its matches, and each folder of clips by those clips."""
    inputs: list[str] = []
    for text in given:
        for each in _matches(text) or [text]:
            inputs += _clips_in(each, pipeline) or [each]
            if len(inputs) > MAX_INPUTS:
                raise Refused(f"-i: {TOO_MANY_INPUTS}")
    return inputs


def _matches(text: str) -> list[str]:
    """The files that match. The list is empty if the text is not a pattern."""
    pattern = _path_of(text)
    if not re.search(r"[*?]|\[.+\]", pattern) or os.path.lexists(pattern) or is_address(text):
        return []
    matches = sorted(glob.glob(os.path.expanduser(pattern), recursive=True))  # noqa: PTH111, PTH207
    if not matches and "*" in pattern:
        raise Refused(f"-i: nothing matches {text}.")
    return matches


def _clips_in(text: str, pipeline: Pipeline) -> list[str]:
    path = _path_of(text)
    return pipeline.inputs_in(path) if os.path.isdir(path) else []  # noqa: PTH112


def _path_of(text: str) -> str:
    return text if os.path.lexists(text) else fill(text)
