"""What `-i` stands for, and a folder's name for each of several inputs."""

import glob
import os
import re
from pathlib import PurePath

from engine.kit.addresses import looks_like_url, redact
from engine.kit.errors import Refused
from engine.kit.files import free_name
from engine.pipeline import Pipeline

_LONGEST_NAME = 60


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


def folder_names(inputs: list[str]) -> list[str]:
    """A name for each input. They differ even where the file system ignores letter case."""
    taken: set[str] = set()
    return [free_name(_stem(text), taken) for text in inputs]


def _stem(text: str) -> str:
    _, is_url, rest = redact(text).partition("://")
    if is_url:
        host, _, path = rest.partition("?")[0].rpartition("@")[2].partition("/")
        words = f"{host}-{PurePath(path).stem}"
    else:
        file = PurePath(redact(text).replace("***", ""))
        words = file.parent.name if re.search(r"[*?]|%\d*d", file.name) else file.stem
    return re.sub(r"[^\w.]+", "-", words)[:_LONGEST_NAME].strip("-.") or "input"
