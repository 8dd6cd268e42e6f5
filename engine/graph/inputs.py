"""A pipeline's `inputs:`, each with a name and parameters of its own, and names for inputs that have none."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from engine.kit.addresses import is_address, resource_of, split_url
from engine.kit.errors import folded, matching
from engine.kit.files import FreeNames
from engine.kit.yaml import Document, DocumentPlace, KeyPath

NAME = re.compile(r"\w[\w-]{0,63}")
_INPUT_NAME = re.compile(r"\w[\w.-]{0,63}")
"""As those that `-i` makes from a file's name or a camera's address, it may hold dots."""
URI = "uri"
PREFIX = "inputs."

MAX_INPUTS = 10_000
"""Every input is checked before the first starts, and its plan stays in memory until the last has ended."""
TOO_MANY_INPUTS = f"a command takes up to {MAX_INPUTS:,} inputs. Split them over several commands."
MAX_STEM_LENGTH = 60
"""Characters, which leaves room for a number."""
DIGEST_LENGTH = 6
"""Hexadecimal digits: enough to tell one server's streams apart, and too few to recover a stream's key from."""

_EXAMPLE = "as in door: {uri: door.mp4, counter: {lines: {}}}"


def checked_name(document: Document, key: KeyPath, word: object, pattern: re.Pattern[str] = NAME) -> str:
    if not pattern.fullmatch(str(word)):
        raise document.error(key, f"'{word}' is no name. Use up to 64 letters, digits, '_' and '-'.")
    return str(word)


def split_name(address: str, names: Iterable[str]) -> tuple[str, str]:
    """`NAME.NODE.PARAM` as the input's name and the rest. A name that is not known ends at the first dot."""
    first = address.partition(".")[0]
    longer = (len(name) for name in names if "." in name and address.casefold().startswith(f"{name.casefold()}."))
    length = max(longer, default=len(first))
    return address[:length], address[length + 1 :]


def names_for(uris: list[str], taken: Iterable[str] = ()) -> list[str]:
    """A name for each input that is fit for a folder. The names differ in any letter case, and hold no secret."""
    return _numbered_stems(uris, [_stem(uri) for uri in uris], FreeNames(taken))


def normalise(document: Document) -> None:
    """Bring `inputs` to one form, `{name: {uri: URI, node: {parameter: value}}}`, from a mapping or a list."""
    given = document.data.get("inputs")
    if given is None:
        return
    if not isinstance(given, dict | list):
        raise document.error(("inputs",), f"'inputs' names each input on a line of its own, {_EXAMPLE}.")
    if len(given) > MAX_INPUTS:
        raise document.error(("inputs",), TOO_MANY_INPUTS)
    words: list[Any] = [*given] if isinstance(given, dict) else [*range(len(given))]
    entries = {word: _entry(document, ("inputs", word), given[word]) for word in words}
    if isinstance(given, list):
        entries = {position: entry for position, entry in entries.items() if entry is not None}
    names = _names_of(entries, document)
    renamed: dict[KeyPath, KeyPath] = {("inputs", word): ("inputs", name) for word, name in names.items()}
    document.places = {(*renamed.get(at[:2], at[:2]), *at[2:]): place for at, place in document.places.items()}
    document.data["inputs"] = {names[word]: entry for word, entry in entries.items()}


def take_places(document: Document) -> dict[str, dict[KeyPath, DocumentPlace]]:
    """Move each input's places out of the document, so that planning one input takes no longer among thousands."""
    places: dict[str, dict[KeyPath, DocumentPlace]] = {}
    for key in [key for key in document.places if len(key) > 1 and key[0] == "inputs"]:
        places.setdefault(str(key[1]), {})[key] = document.places.pop(key)
    return places


def _names_of(entries: dict[Any, Any], document: Document) -> dict[Any, str]:
    """By each entry's key or position: the name that it was given, or else one made from its URI."""
    names = {}
    spellings = set()
    for word, entry in entries.items():
        given = entry.pop("name", None) if isinstance(word, int) else word
        if given is None:
            continue
        name = checked_name(document, ("inputs", word), given, _INPUT_NAME)
        if folded(name) in spellings:
            raise document.error(("inputs", word), f"there are two inputs named '{name}'. Rename one.")
        spellings.add(folded(name))
        names[word] = name
    unnamed = [word for word in entries if word not in names]
    uris = [str(entries[word].get(URI, "")) for word in unnamed]
    stems = [_stem(uri).replace(".", "-") for uri in uris]  # These name results that users have stored.
    made = _numbered_stems(uris, stems, FreeNames(spellings, folded))
    return names | dict(zip(unnamed, made, strict=True))


def _numbered_stems(uris: list[str], stems: list[str], free: FreeNames) -> list[str]:
    """Files are numbered in the order given. Addresses are numbered in sorted order, so that it does not matter."""
    order = sorted(range(len(uris)), key=lambda position: uris[position] if is_address(uris[position]) else "")
    names = {position: free.take(stems[position]) for position in order}
    return [names[position] for position in range(len(uris))]


def _entry(document: Document, key: KeyPath, given: Any) -> dict[str, Any] | None:
    if not isinstance(given, dict):
        if isinstance(given, list):
            raise document.error(key, f"an input is one file or address, {_EXAMPLE}.")
        return None if given is None else {URI: given}
    entry: dict[str, Any] = {}
    for word, value in given.items():
        node, _, param = word.partition(".")
        if isinstance(value, dict) or param or value is None:
            params = {param: value} if param else value
            entry[node] = params and (entry.get(node) or {}) | params
            document.places[*key, node, *([param] if param else [])] = document.place((*key, word))
        elif own := matching(word, (URI, "name") if isinstance(key[-1], int) else (URI,)):
            entry[own] = value
        else:
            raise document.error((*key, word), f"an input has a uri and nodes' parameters, not '{word}', {_EXAMPLE}.")
    return entry


def _stem(uri: str) -> str:
    """A file's stem, or an address's host and port with a digest of its path, such as `10.0.0.5-554-3fa91c`."""
    if not is_address(uri):
        file = PurePath(uri)
        is_pattern = re.search(r"[*?]|%\d*d", file.name)
        return _plain_name(file.parent.name if is_pattern else file.stem, MAX_STEM_LENGTH)
    server = _plain_name(split_url(uri).server, MAX_STEM_LENGTH - DIGEST_LENGTH - 1)
    resource = resource_of(uri)
    if not resource:
        return server
    return f"{server}-{hashlib.sha256(os.fsencode(resource)).hexdigest()[:DIGEST_LENGTH]}"


def _plain_name(text: str, max_length: int) -> str:
    return re.sub(r"[^\w.]+", "-", text)[:max_length].strip("-.") or "input"
