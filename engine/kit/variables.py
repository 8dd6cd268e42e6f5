"""`${NAME}` in a parameter: filling it in from the environment, and keeping its value out of messages.

Whatever is stored, sent or shown holds the text as it was written. Only a node holds the filled-in text.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
HIDDEN = "***"

MIN_HIDDEN_LENGTH = 4
"""Characters. Hiding a shorter value wherever it occurs would garble the numbers and words of every message."""
MIN_HIDDEN_PATH_LENGTH = 12
"""Characters. HTTP clients quote a URL's path by itself, but a short one such as `/live` is no key."""

# Also matches the escape `$${NAME}`, and a shell's `${NAME:-default}`, which is refused rather than passed on as text.
_REFERENCE = re.compile(r"\$(?P<escape>\$)?\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?P<modifier>:[^{}]*)?\}")
_URL = re.compile(r"\s*[A-Za-z][\w+.-]*://[^/]*(?P<path>.*)")
_LOGIN = re.compile(r"[^/]*//[^/]*@")

_references_by_value: dict[str, str] = {}
"""The values that this process has read, in each form in which a message may quote them."""


def has_variables(value: Any) -> bool:
    """Whether `fill` has anything to do: a `${NAME}` or its escape, at any depth of lists and mappings."""
    return any(_REFERENCE.search(text) for text in _texts(value))


def check_variables(value: Any) -> None:
    """Raise `ValueError` unless every variable in the value can be filled in."""
    for text in _texts(value):
        for reference in _REFERENCE.finditer(text):
            name = reference["name"]
            if reference["escape"]:
                continue
            if reference["modifier"]:
                raise ValueError(f"only ${{NAME}} is filled in, with nothing after the name, and not ${{{name}:...}}.")
            if not os.environ.get(name):
                raise ValueError(
                    f"the environment variable {name} is empty or not set. "
                    f"Set it, or write $${{{name}}} if you mean that very text."
                )


def fill(value: Any) -> Any:
    """The value with its variables filled in. Those that are not set stay, and so do a mapping's keys."""
    return _with_texts(value, _fill_text)


def escape(value: Any) -> Any:
    """Escape the value's `${NAME}` texts, so that `fill` returns the value unchanged."""
    return _with_texts(value, lambda text: _REFERENCE.sub(r"$\g<0>", text))


def hide_values(text: str) -> str:
    """The text with `${NAME}` in place of each value that this process has filled in."""
    if not _references_by_value:
        return text
    return _pattern_of(tuple(_references_by_value)).sub(_reference_for, text)


def _fill_text(text: str) -> str:
    """In a URL, a value in the login or after a "=" is percent-encoded. Elsewhere it may be several parts of it."""
    is_url = bool(_URL.match(_REFERENCE.sub(_value_of, text)))
    login = _LOGIN.match(text)
    login_end = login.end() if login else 0

    def replacement(reference: re.Match[str]) -> str:
        value = _value_of(reference)
        if not is_url or not _is_set(reference):
            return value
        is_data = reference.start() < login_end or text.endswith("=", 0, reference.start())
        return _percent_encoded(value) if is_data else value.strip()

    return _REFERENCE.sub(replacement, text)


def _is_set(reference: re.Match[str]) -> bool:
    return not reference["escape"] and not reference["modifier"] and bool(os.environ.get(reference["name"]))


def _value_of(reference: re.Match[str]) -> str:
    if reference["escape"]:
        return reference[0].removeprefix("$")
    if not _is_set(reference):
        return reference[0]
    value = os.environ[reference["name"]]
    _remember(value, reference[0])
    return value


def _remember(value: str, reference: str) -> None:
    forms = [value, value.strip(), _percent_encoded(value), str(PurePath(value))]
    forms += [repr(value)[1:-1], json.dumps(value)[1:-1]]
    url = _URL.match(value)
    if url and len(url["path"]) >= MIN_HIDDEN_PATH_LENGTH:
        forms.append(url["path"])
    for form in forms:
        if len(form) >= MIN_HIDDEN_LENGTH:
            _references_by_value[form] = reference


def _percent_encoded(value: str) -> str:
    return quote(os.fsencode(value), safe=":")


@lru_cache(maxsize=1)
def _pattern_of(values: tuple[str, ...]) -> re.Pattern[str]:
    """The longest value wins. A reference matches as a whole, so that hiding twice changes nothing."""
    longest_first = sorted(values, key=len, reverse=True)
    urls = "|".join(re.escape(value) for value in longest_first if _URL.match(value)) or "(?!)"
    others = "|".join(map(re.escape, longest_first))
    return re.compile(rf"""(?P<url>{urls})(?P<rest>[^\s"']*[\w=])?|{others}|{VARIABLE.pattern}""")


def _reference_for(found: re.Match[str]) -> str:
    """Once a URL's start is replaced, nothing marks the rest as a URL's path, so that goes too."""
    if found["url"]:
        return _references_by_value[found["url"]] + (f"/{HIDDEN}" if found["rest"] else "")
    return _references_by_value.get(found[0], found[0])


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | PurePath):
        yield str(value)
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if not has_variables(value):
        return value
    if isinstance(value, str):
        return change(value)
    if isinstance(value, PurePath):
        return type(value)(change(str(value)))
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    items = [_with_texts(item, change) for item in value]
    return tuple(items) if isinstance(value, tuple) else type(value)(items)
