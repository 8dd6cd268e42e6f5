"""Expected errors, and how any error is worded for a user."""

import contextlib
import difflib
import errno
import sysconfig
import traceback
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from engine.kit.addresses import redact

_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), f"{Path(__file__).parents[1]}/")


class EngineError(Exception):
    """An expected error. Its text names the cause and the remedy, and is shown with no traceback."""

    def __str__(self) -> str:
        return redact(super().__str__())


class Refused(EngineError, ValueError):
    """The request is invalid, and nothing has been started or written."""


class Failed(EngineError):
    """The run failed part way; the results so far are kept."""


@contextlib.contextmanager
def refusing(*kinds: type[Exception]) -> Iterator[None]:
    """Raise these errors, whose texts are meant for users, as `Refused`."""
    try:
        yield
    except kinds as error:
        raise Refused(str(error)) from error


def matching(word: object, valid: Iterable[str]) -> str | None:
    """The valid name that the word spells, whatever its letter case."""
    text = str(word).strip()
    names = list(valid)
    if text in names:
        return text
    alike = [name for name in names if folded(name) == folded(text)]
    return alike[0] if len(alike) == 1 else None


def folded(word: object) -> str:
    return str(word).strip().casefold().replace("-", "_")


def choose(word: object, valid: Collection[str], what: str, place: str = "") -> str:
    """As `matching`, but raises `Refused` for an unknown word. `what` says what it should name, and `place` where it
    stands.
    """
    name = matching(word, valid)
    if name is None:
        text = f"unknown {what} '{redact(str(word))[:80]}'. {suggest(str(word), valid)}"
        raise Refused(f"{place}: {text}" if place else text)
    return name


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid word, or else all of them."""
    by_folded = {name.casefold(): name for name in valid}
    if nearest := difflib.get_close_matches(word[:100].casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "There are none."


def describe(error: BaseException) -> str:
    """One line for any error: an expected one as it is, a fault with its type and place."""
    if isinstance(error, EngineError):
        return str(error)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full. Free some space, or choose another folder with -o."
    if getattr(error, "errno", None) == errno.EFBIG:
        return "a file grew larger than the disk's format or `ulimit -f` allows. Choose another folder with -o."
    places = [place for place in traceback.extract_tb(error.__traceback__) if not place.filename.startswith("<")]
    outside = [place for place in places if not place.filename.startswith(_LIBRARIES)] or places
    where = f" ({Path(outside[-1].filename).name}:{outside[-1].lineno})" if outside else ""
    if isinstance(error, SyntaxError):
        where = ""
    return f"{type(error).__name__}: {' '.join(redact(str(error)).split())[:500]}{where}"
