"""Which kind of live input a URI names, and how to show it."""

import re
from typing import Literal

_CAMERA = re.compile(r"[0-9]{1,4}|/dev/(video[^/]*|v4l/.+)")
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)


def live_kind(uri: str) -> Literal["camera", "stream", "pipe", "browser"] | None:
    if uri == "browser:":
        return "browser"
    if uri == "-":
        return "pipe"
    if _STREAM.match(uri):
        return "stream"
    return "camera" if _CAMERA.fullmatch(uri) else None


def server_of(url: str) -> str:
    """The scheme, host and port alone, since cameras also take passwords in the path and the query."""
    scheme, _, rest = url.partition("://")
    if re.search(r"[/?#].*@", rest):
        # An "@" this late may end a password or lie inside one, so no part is safe to show.
        return f"the {scheme} stream"
    return f"{scheme}://{re.split('[/?#]', rest.rpartition('@')[2])[0]}"
