"""The pipeline file as tuned, with its comments and without its secrets."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.tokens import CommentToken

from engine.graph.inputs import normalise
from engine.kit.addresses import has_credentials, is_address, redact_url, redact_urls, split_url
from engine.kit.errors import matching
from engine.kit.variables import HIDDEN, VARIABLE
from engine.kit.yaml import parse_document

_COMMENT = re.compile(r"(?<!\S)#.*")
_SECRET_NAME = re.compile(r"(\w*_)?(password|passwd|secret|token|api_key)", re.IGNORECASE)


def tuned_yaml(original: bytes, tuning: Mapping[tuple[str, ...], Any]) -> str:
    """The pipeline file with new values put in. `tuning` maps each value's key path, from the top level, to
    the value.
    """
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    document = yaml.load(original)
    if any(key[0] == "inputs" for key in tuning):
        _spell_inputs_out(document, original)
    for (*steps, name), value in tuning.items():
        parent = document
        is_shared = False
        for step in steps:
            parent, is_shared = _own(parent, step, is_shared)
        _put(parent, _spelling(parent, name), to_jsonable_python(value), is_shared)
    _hide_secrets(document, is_top=True)
    text = io.StringIO()
    yaml.dump(document, text)
    return _COMMENT.sub(lambda comment: redact_urls(comment[0]), text.getvalue())


def _spell_inputs_out(document: CommentedMap, original: bytes) -> None:
    """Bring a list, a bare URI or a key such as `counter.lines` to the form that a change can be put into."""
    key = _spelling(document, "inputs")
    plain = parse_document(original, "the pipeline")
    plain.data = {"inputs": plain.data.get(str(key)) or {}}
    normalise(plain)
    given = document.get(key)
    if not isinstance(given, dict):
        document[key] = CommentedMap()
        _keep_comments(document, key, given)
    for name, entry in plain.data["inputs"].items():
        own = _spelling(document[key], name)
        written = document[key].get(own)
        if written != entry:
            document[key][own] = entry and CommentedMap({word: _inline(value) for word, value in entry.items()})
            _keep_comments(document[key], own, written)


def _put(parent: Any, key: Any, value: Any, is_shared: bool) -> None:
    """Set a value. A collection of the same shape is updated in place, so that each comment stays beside its item."""
    old = parent[key] if isinstance(parent, list) else parent.get(key)
    is_own = isinstance(old, CommentedMap | CommentedSeq) and not (is_shared or old.anchor.value)
    if is_own and isinstance(old, list) and isinstance(value, list) and len(old) == len(value):
        for at, item in enumerate(value):
            _put(old, at, item, False)
    elif is_own and isinstance(old, dict) and isinstance(value, dict) and old.keys() <= value.keys():
        for word, item in value.items():
            _put(old, word, item, False)
    elif old != value or (isinstance(parent, dict) and key not in parent):
        _set(parent, key, _inline(value))
        _keep_comments(parent, key, old)


def _set(parent: Any, key: Any, value: Any) -> None:
    """Set a key. A new one goes first, because last it would follow the comments that belong to the next section."""
    if isinstance(parent, CommentedMap) and key not in parent and any(_tokens(parent)):
        parent.insert(0, key, value)
    else:
        parent[key] = value


def _keep_comments(parent: Any, key: Any, old: Any) -> None:
    """Keep the comments inside a replaced collection. For ruamel, those include all comments up to the next key."""
    if not isinstance(old, CommentedMap | CommentedSeq):
        return
    tokens = {id(token): token for token in _tokens([parent.ca.items.pop(key, None), old])}
    lines = [line for token in tokens.values() for line in token.value.splitlines() if line.strip()]
    if lines and isinstance(parent, CommentedMap):
        text = "".join(f"\n{line}" for line in lines)
        token = CommentToken(f"{text}\n", CommentMark(0), None)
        parent.ca.items[key] = [None, None, token, None]


def _tokens(value: Any) -> Iterator[CommentToken]:
    if isinstance(value, CommentToken):
        yield value
    elif isinstance(value, CommentedMap | CommentedSeq):
        yield from _tokens(value.ca.comment)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tokens([value.ca.items.get(key), item])
    elif isinstance(value, list):
        for item in value:
            yield from _tokens(item)


def _spelling(mapping: CommentedMap, name: str) -> Any:
    if name in mapping:
        return name
    keys = {str(key): key for key in mapping}
    return keys.get(name, next((key for key in mapping if matching(key, [name])), name))


def _own(parent: CommentedMap, name: str, is_shared: bool) -> tuple[CommentedMap, bool]:
    """The mapping under `name`, made if missing, and copied if an alias or a merge may share it."""
    key = _spelling(parent, name)
    if parent.get(key) is None:
        _set(parent, key, _inline({}) if parent.fa.flow_style() else CommentedMap())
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


def _hide_secrets(collection: Any, in_params: bool = False, is_top: bool = False) -> None:
    """Value by value, because a pattern run over the whole text could swallow a closing bracket."""
    for key, value in list(collection.items() if isinstance(collection, dict) else enumerate(collection)):
        if isinstance(value, dict | list):
            section = str(key).casefold()
            _hide_secrets(value, in_params or section == "params" or (is_top and section == "inputs"))
        elif isinstance(value, str):
            is_secret = in_params and bool(_SECRET_NAME.fullmatch(str(key).rpartition(".")[2]))
            shown = _shown(value, is_secret)
            if shown != value:
                collection[key] = shown


def _shown(value: str, is_secret: bool) -> str:
    """A value whose author has moved its secret to the environment stays whole, so that it can still be run."""
    if VARIABLE.fullmatch(value):
        return value
    if is_secret:
        return HIDDEN
    if not is_address(value):
        return redact_urls(value)
    parts = split_url(value)
    is_secret_elsewhere = VARIABLE.search(parts.login + parts.path) and not has_credentials(value)
    return value if is_secret_elsewhere else redact_url(value)
