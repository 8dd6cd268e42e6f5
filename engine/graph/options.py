"""What one run adds to a pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """A field with no description has the meaning of the `engine run` option of the same name."""

    input: str | None = field(default=None, repr=False)
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Values by `node.param`."""
    skip: Sequence[str] = ()
    headless: bool = False
    mode: str | None = None
    seed: int | None = None
    out: Path | None = None
    overwrite: bool = False
    resume: bool = False
    keeps_files: bool = True
    """If false, nodes that only write files are left out, and the output folder is temporary."""
    host: str | None = None
    """The process that runs on this machine, from `--process`. With it, `skip` and `headless` only mute that process's
    nodes.
    """
    keys: Path | None = None
    ray: str | None = None
    embedded: str | None = None
    """The process whose nodes run on threads of the caller's program."""
    input_name: str = ""
    """If the pipeline's `inputs` has this name, that entry applies."""
    copy: int = 0
    """With several inputs, this one's number."""
    input_names: Sequence[str] = ()
    """The names of all the command's inputs."""
    console: bool = False
    trace: Path | None = None
