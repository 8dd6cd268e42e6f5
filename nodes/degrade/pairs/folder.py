"""The output folder. Files appear whole, and only after the manifest has claimed them."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nodes.degrade.pairs import lists, manifest
from nodes.degrade.pairs.manifest import Entry

PREVIEW = "preview.png"
_PARTIAL = ".partial"


@contextmanager
def locked(root: Path) -> Iterator[None]:
    if root.exists() and not root.is_dir():
        raise ValueError(f"{root} is a file. Name a folder with -o.")
    root.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another run is writing to {root}. Wait for it, or choose another folder.") from None
        yield
    finally:
        os.close(descriptor)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def is_empty(self) -> bool:
        return all(path.name == _PARTIAL for path in self.root.iterdir())

    def start(self, header: Entry) -> None:
        self.check_free([manifest.FILE, *lists.names()])
        self.write(manifest.FILE, [manifest.line(header)])

    def resume(self, header: Entry) -> int:
        """Keeps the lines up to the first whose files are not all there, and returns their number."""
        earlier = manifest.header(self.root)
        changed = [
            f"--{key} (it was {value})"
            for key, value in earlier["settings"].items()
            if header["settings"][key] != value
        ]
        changed = changed or [f"the {key}" for key in ("recipe", "inputs") if earlier[key] != header[key]]
        if changed:
            raise ValueError(
                f"{self.root} cannot be resumed, since this differs from its run: {', '.join(changed)}. "
                "Repeat that run's command, or start again with --overwrite."
            )
        kept, whole = 0, True
        for entry in manifest.entries(self.root):
            whole = whole and all((self.root / name).is_file() for name in manifest.files(entry))
            kept += whole
            if not whole:
                self._remove(manifest.files(entry) + lists.class_files(entry))
        with (self.root / manifest.FILE).open("r+b") as file:
            file.truncate(sum(len(file.readline()) for _ in range(kept + 1)))
        return kept

    def clear(self) -> None:
        """Removes what the earlier run wrote, and nothing else."""
        manifest.header(self.root)
        for entry in manifest.entries(self.root):
            self._remove(manifest.files(entry) + lists.class_files(entry))
        self._remove([*lists.names(), _PARTIAL, *([PREVIEW] if self.has_own_preview() else []), manifest.FILE])
        for name in lists.folders():
            with suppress(OSError):
                (self.root / name).rmdir()

    def add(self, entry: Entry, contents: list[bytes]) -> None:
        names = manifest.files(entry)
        self.check_free(names + lists.class_files(entry))
        with (self.root / manifest.FILE).open("ab") as file:
            file.write(manifest.line(entry))
        for name, content in zip(names, contents, strict=True):
            self.write(name, [content])

    def write(self, name: str, parts: Iterable[bytes]) -> None:
        with self._replacing(name) as partial, partial.open("wb") as file:
            file.writelines(parts)

    def link(self, original: str, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)
        with self._replacing(name) as partial:
            try:
                partial.hardlink_to(self.root / original)
            except OSError:
                shutil.copyfile(self.root / original, partial)

    def has_own_preview(self) -> bool:
        with suppress(OSError), (self.root / PREVIEW).open("rb") as file:
            return manifest.FORMAT.encode() in file.read(128)
        return False

    def check_free(self, names: list[str]) -> None:
        for name in names:
            if os.path.lexists(self.root / name):
                raise ValueError(f"{self.root / name} is not from an earlier run. Move it, or choose another folder.")

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        partial, path = self.root / _PARTIAL, self.root / name
        # A kill may have left it as a link to a finished file.
        partial.unlink(missing_ok=True)
        yield partial
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(path)

    def _remove(self, names: list[str]) -> None:
        for name in names:
            # A manifest may come from somebody else.
            if not Path(name).is_absolute() and ".." not in Path(name).parts:
                (self.root / name).unlink(missing_ok=True)
