"""Reading a YAML file that a user wrote, within limits, and remembering where each key stands."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scalarbool import ScalarBoolean

from engine.kit.addresses import redact
from engine.kit.errors import Refused, choose, folded

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000

_PASTED_SPACE = re.compile(rb"^(?:[ -]*|[^#\n]*:)\xc2\xa0", re.MULTILINE)

KeyPath = tuple[str | int, ...]


class DocumentPlace(NamedTuple):
    """Where a value was given."""

    text: str
    folder: Path = Path()
    """Where its relative paths start."""
    layer: int = 0
    """How many documents this one overrides: 0 for a base file, 1 for a file that extends it, and so on."""


@dataclass
class Document:
    """Plain data, and the place of each key."""

    name: str
    data: Any = None
    places: dict[KeyPath, DocumentPlace] = field(default_factory=dict)

    def place(self, key: KeyPath) -> DocumentPlace:
        known = (self.places[key[:size]] for size in range(len(key), -1, -1) if key[:size] in self.places)
        return next(known, DocumentPlace(self.name))

    def error(self, key: KeyPath, message: str, related: Iterable[KeyPath] = ()) -> Refused:
        return Refused(f"{self.blamed(key, *related).text}: {message}")

    def blamed(self, *keys: KeyPath) -> DocumentPlace:
        """The place to blame for a conflict between these keys: the one in the highest layer, and among equals the
        first key's.

        A base file was presumably valid by itself, so the latest change is the likeliest cause.
        """
        within = [place for at, place in self.places.items() if any(at[: len(key)] == key for key in keys)]
        return max([*map(self.place, keys), *within], key=lambda place: place.layer)

    def replace_places(self, key: KeyPath, place: DocumentPlace) -> None:
        """Note that the whole value at `key` now comes from elsewhere."""
        self.places = {at: old for at, old in self.places.items() if at[: len(key)] != key}
        self.places[key] = place

    def choice(self, key: KeyPath, word: object, valid: Collection[str], what: str) -> str:
        return choose(word, valid, what, self.place(key).text)

    def under(self, upper: "Document") -> "Document":
        """Merge `upper` over this document. Mappings merge, whatever the letter case of their keys; other values are
        replaced.
        """
        merged = Document(upper.name, None, dict(self.places))
        layer = 1 + max((place.layer for place in self.places.values()), default=0)

        def take_places(value: Any, key: KeyPath, upper_key: KeyPath) -> None:
            merged.places[key] = upper.place(upper_key)._replace(layer=layer)
            for word, item in _items(value):
                take_places(item, (*key, word), (*upper_key, word))

        def drop_places(value: Any, key: KeyPath) -> None:
            merged.places.pop(key, None)
            for word, item in _items(value):
                drop_places(item, (*key, word))

        def merge(lower: Any, value: Any, key: KeyPath, upper_key: KeyPath) -> Any:
            if not (isinstance(lower, dict) and isinstance(value, dict)):
                drop_places(lower, key)
                take_places(value, key, upper_key)
                return value
            result = dict(lower)
            spellings = {folded(name): name for name in lower}
            for word, item in value.items():
                name: Any = word if word in lower else spellings.get(folded(word), word)
                result[name] = merge(lower.get(name), item, (*key, name), (*upper_key, word))
            return result

        merged.data = merge(self.data, upper.data, (), ())
        return merged

    def mapping(
        self, key: KeyPath, value: Any, valid: Collection[str] | None = None, what: str = "key"
    ) -> dict[str, Any]:
        """The mapping at `key`, with its keys spelt as in `valid`. Nothing counts as empty."""
        if value is None:
            return {}
        if not isinstance(value, Mapping):
            subject = f"'{key[-1]}'" if key else "the file"
            raise self.error(key, f"{subject} must hold 'name: value' pairs, not {redact(str(value))[:40]!r}.")
        result: dict[str, Any] = {}
        for word, item in value.items():
            name = word if valid is None else self.choice((*key, word), word, valid, what)
            if name in result:
                raise self.error((*key, word), f"'{name}' is given twice. Remove one.")
            result[name] = item
            if name != word:
                inside = [known for known in self.places if known[: len(key) + 1] == (*key, word)]
                self.places |= {(*key, name, *known[len(key) + 1 :]): self.places[known] for known in inside}
        return result


def _items(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def read_document(path: Path, name: str = "") -> Document:
    return parse_document(read_limited(path), name or str(path), path.parent.absolute())


def read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"{path}: cannot be read: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise Refused(f"{path}: over 1 MB, too large for a YAML file here. (A video goes after -i.)")
    return content


def parse_document(content: bytes | str, name: str, folder: Path = Path()) -> Document:
    if isinstance(content, bytes) and (found := _PASTED_SPACE.search(content)):
        line = content.count(b"\n", 0, found.end()) + 1
        raise Refused(f"{name}:{line}: a no-break space, as pasted from a web page. Retype it as a plain space.")
    document = Document(name, None, {(): DocumentPlace(name, folder)})
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_limits(content, name)
            loaded = YAML().load(content)
    except ReaderError as error:
        raise Refused(f"{name}: not UTF-8 text, at byte {error.position}. Save it as UTF-8.") from error
    except MarkedYAMLError as error:
        raise Refused(_explain(error, name)) from None  # The error quotes the line, which may hold a secret.
    except Refused:
        raise
    except (YAMLError, ValueError, TypeError, KeyError) as error:
        raise Refused(f"{name}: not valid YAML: {error}") from error
    document.data = _plain(loaded, (), document)
    return document


def _check_limits(content: bytes | str, name: str) -> None:
    """Counts values and depth as they would be with every alias written out, without writing any out."""
    anchors: dict[str, tuple[int, int]] = {}
    opened: list[list[Any]] = []  # anchor, values before it, deepest level inside it
    values = 0
    for event in YAML().parse(content):
        depth = len(opened)
        if isinstance(event, events.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            opened.append([event.anchor, values, depth])
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before, depth = opened.pop()
            anchors[anchor] = values - before, depth - len(opened)
        elif isinstance(event, events.ScalarEvent):
            anchors[event.anchor] = 1 + len(event.value) // 100, 0
            values += anchors[event.anchor][0]
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise Refused(f"{name}:{event.start_mark.line + 1}: no earlier value is named &{event.anchor}.")
            values += anchors[event.anchor][0]
            depth += anchors[event.anchor][1]
        if opened:
            opened[-1][2] = max(opened[-1][2], depth)
        if values > MAX_VALUES or depth > MAX_DEPTH:
            excess = f"holds over {MAX_VALUES:,} values" if values > MAX_VALUES else f"nests over {MAX_DEPTH} deep"
            raise Refused(f"{name}:{event.start_mark.line + 1}: the file {excess}, aliases included. Simplify it.")


def _explain(error: MarkedYAMLError, name: str) -> str:
    problem = str(error.problem)
    mark = error.problem_mark or error.context_mark
    if isinstance(error, DuplicateKeyError):
        problem = f"{problem.partition(' with value')[0].removeprefix('found ')}. Remove or rename one"
    elif "'\\t'" in problem:
        problem = "a tab, which YAML does not allow here. Use spaces"
    elif "expected ',' or" in problem and "'{'" in problem:
        problem = "a '{' inside brackets or braces. Put a value such as '${NAME}' in quotes there"
    elif "escape" in problem:
        problem = "a backslash inside double quotes. Put a Windows path in 'single quotes'"
    elif error.context_mark and error.context_mark.line != mark.line:
        problem = f"not valid YAML: {problem} ({error.context} from line {error.context_mark.line + 1})"
    else:
        problem = f"not valid YAML: {problem}"
    return f"{name}:{mark.line + 1}: {problem}."


def _plain(value: Any, key: KeyPath, document: Document) -> Any:
    if isinstance(value, dict | list):
        lines = getattr(getattr(value, "lc", None), "data", None) or {}
        items: dict[Any, Any] = {}
        for word, item in value.items() if isinstance(value, dict) else enumerate(value):
            inner = (*key, str(word) if isinstance(value, dict) else word)
            if word in lines:
                document.places[inner] = DocumentPlace(
                    f"{document.name}:{lines[word][0] + 1}", document.places[()].folder
                )
            items[inner[-1]] = _plain(item, inner, document)
        return items if isinstance(value, dict) else list(items.values())
    if isinstance(value, bool | ScalarBoolean):
        return bool(value)
    for kind in (int, float, str):
        if isinstance(value, kind):
            return kind(value)
    if hasattr(value, "tag"):
        raise document.error(key, f"the YAML tag {value.tag} is not supported. Write a plain value.")
    return None if value is None else str(value)
