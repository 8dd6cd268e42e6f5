"""File names that training scripts can read and that never collide."""

import re


class Names:
    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, stem: str) -> str:
        # The lists are split at spaces and commas, and a name must leave room for suffixes.
        stem = re.sub(r"[^\w.-]", "_", stem).lstrip(".").encode()[:200].decode(errors="ignore") or "_"
        name, number = stem, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}-{number}"
        self._taken.add(name.casefold())
        return name
