"""A pipeline's `inputs:`, each with a name and parameters of its own, and names for inputs that have none."""

import re
from pathlib import PurePath
from typing import Any

from engine.kit.addresses import redact
from engine.kit.errors import folded, matching
from engine.kit.files import free_name
from engine.kit.yaml import Document, KeyPath

NAME = re.compile(r"\w[\w-]{0,63}")
URI = "uri"
PREFIX = "inputs."
_LONGEST_NAME = 60
_EXAMPLE = "as in door: {uri: door.mp4, counter: {lines: {}}}"


def checked_name(document: Document, key: KeyPath, word: object) -> str:
    if not NAME.fullmatch(str(word)):
        raise document.error(key, f"'{word}' is no name. Use up to 64 letters, digits, '_' and '-'.")
    return str(word)


def names_for(uris: list[str], taken: set[str] | None = None) -> list[str]:
    """Fit for folders: they differ even where the file system ignores letter case."""
    taken = {name.casefold() for name in taken or ()}
    return [free_name(_stem(text), taken) for text in uris]


def normalise(document: Document) -> None:
    """Bring `inputs` to one form, `{name: {uri: URI, node: {parameter: value}}}`, from a mapping or a list."""
    given = document.data.get("inputs")
    if given is None:
        return
    if not isinstance(given, dict | list):
        raise document.error(("inputs",), f"'inputs' names each input on a line of its own, {_EXAMPLE}.")
    words: list[Any] = [*given] if isinstance(given, dict) else [*range(len(given))]
    entries = {word: _entry(document, ("inputs", word), given[word]) for word in words}
    inputs: dict[str, Any] = {}
    places, spellings = dict[KeyPath, KeyPath](), set[str]()
    for word, entry in entries.items():
        key = "inputs", word
        if isinstance(word, int):
            if entry is None:
                continue
            [made] = names_for([str(entry.get(URI, ""))], set(inputs))
            word = entry.pop("name", None) or made.replace(".", "-")
        if folded(name := checked_name(document, key, word)) in spellings:
            raise document.error(key, f"there are two inputs named '{name}'. Rename one.")
        inputs[name] = entry
        spellings.add(folded(name))
        places[key] = "inputs", name
    document.places = {(*places.get(at[:2], at[:2]), *at[2:]): place for at, place in document.places.items()}
    document.data["inputs"] = inputs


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


def _stem(text: str) -> str:
    _, is_url, rest = redact(text).partition("://")
    if is_url:
        host, _, path = rest.partition("?")[0].rpartition("@")[2].partition("/")
        words = f"{host}-{PurePath(path).stem}"
    else:
        file = PurePath(redact(text).replace("***", ""))
        words = file.parent.name if re.search(r"[*?]|%\d*d", file.name) else file.stem
    return re.sub(r"[^\w.]+", "-", words)[:_LONGEST_NAME].strip("-.") or "input"
