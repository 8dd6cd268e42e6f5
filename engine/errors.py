"""Expected errors, and how any error is worded for a user."""

import difflib
import errno
import re
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), f"{Path(__file__).parent}/")

_URL_PASSWORD = re.compile(r"(\b[a-z][a-z0-9+.-]{0,20}://[^\s/:]{0,256}:)\S{1,512}@", re.IGNORECASE)
_QUERY_SECRET = re.compile(
    r"([?&;_/](?:password|passwd|pass|pwd|loginpas|token|secret|key|auth)=)[^\s&;'\"]+", re.IGNORECASE
)


class EngineError(Exception):
    """An expected error. Its text names the cause and the remedy, and is shown with no traceback."""


class Refused(EngineError):
    """The run was refused before its first frame."""


class Failed(EngineError):
    """The run failed part way; the results so far are kept."""


def redact(text: str) -> str:
    """The text with the passwords of its URLs hidden."""
    return _QUERY_SECRET.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid word, or else all of them."""
    by_folded = {name.casefold(): name for name in valid}
    if nearest := difflib.get_close_matches(word[:100].casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "There are none."


def describe(error: BaseException) -> str:
    """One line for any error: an expected one as it is, a fault with its type and place."""
    if isinstance(error, EngineError):
        return redact(str(error))
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full. Free some space, or choose another folder with -o."
    places = [place for place in traceback.extract_tb(error.__traceback__) if not place.filename.startswith("<")]
    outside = [place for place in places if not place.filename.startswith(_LIBRARIES)] or places
    where = f" ({Path(outside[-1].filename).name}:{outside[-1].lineno})" if outside else ""
    if isinstance(error, SyntaxError):
        where = ""
    return redact(f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{where}")
