"""The pipeline file as tuned, with its comments and without its passwords."""

import io
import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from engine.kit.addresses import redact
from engine.kit.errors import matching

_COMMENT = re.compile(r"(?<!\S)#.*")
_SECRET_NAME = re.compile(r"(\w*_)?(password|passwd|secret|token|api_key)", re.IGNORECASE)


def tuned_yaml(original: bytes, changed: Mapping[str, Mapping[str, Any]]) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    document = yaml.load(original)
    for node, values in changed.items():
        params, is_shared = document, False
        for step in ("nodes", node, "params"):
            params, is_shared = _own(params, step, is_shared)
        for name, value in values.items():
            params[_spelling(params, name)] = _inline(to_jsonable_python(value))
    _hide_passwords(document)
    text = io.StringIO()
    yaml.dump(document, text)
    return _COMMENT.sub(lambda comment: redact(comment[0]), text.getvalue())


def _spelling(mapping: CommentedMap, name: str) -> Any:
    keys = {str(key): key for key in mapping}
    return keys.get(name, next((key for key in mapping if matching(key, [name])), name))


def _own(parent: CommentedMap, name: str, is_shared: bool) -> tuple[CommentedMap, bool]:
    """The mapping under `name`, made if missing, and copied if an alias or a merge may share it."""
    key = _spelling(parent, name)
    if parent.get(key) is None:
        parent[key] = _inline({})
    child = parent[key]
    if is_shared := bool(is_shared or child.anchor.value or parent.merge):
        copy = parent[key] = CommentedMap(child.items())
        copy.ca.items.update(child.ca.items)
        copy.ca.comment = child.ca.comment
    return parent[key], is_shared


def _inline(value: Any) -> Any:
    if not isinstance(value, list | dict):
        return value
    collection = CommentedSeq(value) if isinstance(value, list) else CommentedMap(value)
    collection.fa.set_flow_style()
    return collection


def _hide_passwords(collection: Any, in_params: bool = False) -> None:
    """Value by value, because a pattern run over the whole text could swallow a closing bracket."""
    for key, value in list(collection.items() if isinstance(collection, dict) else enumerate(collection)):
        if isinstance(value, dict | list):
            _hide_passwords(value, in_params or str(key).casefold() == "params")
        elif isinstance(value, str):
            hidden = "***" if in_params and _SECRET_NAME.fullmatch(str(key)) else redact(value)
            if hidden != value:
                collection[key] = hidden
