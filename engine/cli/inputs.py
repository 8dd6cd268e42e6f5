"""What `-i` and a pipeline's `inputs` stand for."""

import glob
import os
import re

from engine.graph.inputs import names_for
from engine.kit.addresses import looks_like_url
from engine.kit.errors import Refused, matching
from engine.pipeline import Pipeline


def named_inputs(given: list[str], pipeline: Pipeline) -> dict[str, str | None]:
    """Each input by its name: `None` for one that the pipeline lists. With none given, all those."""
    listed = [name for text in given if (name := matching(text, pipeline.inputs))] if given else pipeline.inputs
    uris = expand([text for text in given if not matching(text, listed)], pipeline)
    return dict.fromkeys(listed) | dict(zip(names_for(uris, set(listed)), uris, strict=True))


def expand(given: list[str], pipeline: Pipeline) -> list[str]:
    """A pattern that the shell has left alone gives its matches, and a folder of clips gives those."""
    inputs = []
    for text in given:
        is_pattern = bool(re.search(r"[*?]|\[.+\]", text)) and not (os.path.lexists(text) or looks_like_url(text))
        matches = sorted(glob.glob(os.path.expanduser(text), recursive=True)) if is_pattern else []  # noqa: PTH111, PTH207
        if is_pattern and not matches and "*" in text:
            raise Refused(f"-i: nothing matches {text}.")
        for each in matches or [text]:
            inputs += (os.path.isdir(each) and pipeline.inputs_in(each)) or [each]  # noqa: PTH112
    return inputs
