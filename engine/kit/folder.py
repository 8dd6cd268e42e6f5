"""The folder that a command writes its results to.

One command uses it at a time. Earlier results are only set aside, in `.replaced`, until their replacements are
complete. A command that is refused puts them back, and leaves nothing of its own.
"""

import contextlib
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Self

import filelock

from engine.kit.errors import Refused
from engine.kit.files import identities, numbered, write_whole
from engine.kit.ledger import LEDGER, Ledger, fingerprint, not_ours

_log = logging.getLogger(__name__)
_LOCK, _ASIDE = ".lock", ".replaced"


class OutputFolder:
    """With no `path`, a new dated folder under `runs/`. End it with `finish` or `undo`, or use it in a `with` block.

    `recognise` names the earlier results in a folder that has no ledger.
    """

    def __init__(
        self,
        path: Path | None,
        overwrite: bool = False,
        inputs: Iterable[str | Path | None] = (),
        recognise: Callable[[Path], Iterable[str]] = lambda _: (),
    ) -> None:
        self._inputs = identities(inputs)
        self._made: list[Path] = []
        self._moved: list[str] = []
        self._is_resumed = False
        self.earlier: dict[str, str] = {}
        """The earlier results that are still in place, with their fingerprints."""
        try:
            with contextlib.ExitStack() as undoing:
                undoing.callback(self._remove_empty_folders)
                self.path = self._make(path.expanduser()) if path else self._make_dated()
                self._ledger = Ledger(self.path)
                self._take_lock()
                undoing.callback(self._release)
                self._survey(overwrite, recognise)
                undoing.callback(self._put_back)
                if (self.path / LEDGER).exists():
                    self._set_aside(LEDGER)
                self._ledger.write(self.earlier)
                undoing.pop_all()
        except OSError as error:
            raise Refused(
                f"cannot write to {path or 'runs'}: {error.strerror}. Choose another folder with -o."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and (issubclass(kind, Refused) or not self._written()):
            self.undo()
        else:
            self.finish(is_complete=kind is None)

    def clear(self) -> None:
        """Set all earlier results aside, for a command whose results make one whole."""
        for name in list(self.earlier):
            self._retire(name)
        self._ledger.write({})

    def resume(self, names: Iterable[str]) -> None:
        """Carry an earlier run on: these files of it count as this one's."""
        self.earlier, self._is_resumed = {}, True
        self._ledger.write(dict.fromkeys(names, ""))

    def reserve(self, *names: str) -> None:
        """Refuse now if somebody else's file has a name that may be needed later."""
        ours = self._ledger.read()
        for name in names:
            if os.path.lexists(self.path / name) and name not in ours:
                raise not_ours(self.path / name)

    def claim(self, file: str) -> Path:
        """The path to write to. An earlier result of that name is set aside."""
        if (name := self._ledger.name_of(file)) in self.earlier:
            self._retire(name)
        return self._ledger.claim(name)

    def write(self, file: str, data: bytes) -> Path:
        write_whole(path := self.claim(file), data)
        return path

    def finish(self, is_complete: bool) -> None:
        """Keep what was written. The earlier results go only if it is complete."""
        with contextlib.suppress(OSError):  # on a full disk the names alone must do
            entries = self.earlier | {name: fingerprint(self.path / name) for name in self._written()}
            self._ledger.write(entries)
            if not entries:
                (self.path / LEDGER).unlink()
        if is_complete or not set(self._moved) - {LEDGER}:
            shutil.rmtree(self.path / _ASIDE if is_complete else self._aside, ignore_errors=True)
        else:
            _log.warning("The earlier results are kept in %s until a run here succeeds.", self._aside)
        self._release()
        self._remove_empty_folders()

    def undo(self) -> None:
        """Leave everything as it was."""
        if self._is_resumed:
            self.finish(is_complete=False)
            return
        for name in self._ledger.read():
            self._made += self._folders_of(name)
        for name in [*self._written(), LEDGER]:
            (self.path / name).unlink(missing_ok=True)
        self._put_back()
        self._release()
        self._remove_empty_folders()

    def _written(self) -> list[str]:
        return list(self._ledger.intact(dict.fromkeys(self._ledger.read().keys() - self.earlier.keys(), "")))

    def _make(self, path: Path) -> Path:
        if not (nearest := next(place for place in (path, *path.absolute().parents) if place.exists())).is_dir():
            raise Refused(f"{nearest} is a file. Name a folder with -o.")
        self._made += [folder for folder in (path.absolute(), *path.absolute().parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        return path.absolute()

    def _make_dated(self) -> Path:
        runs, now = self._make(Path("runs")), f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        for name in numbered(now):
            with contextlib.suppress(FileExistsError):
                (path := runs / name).mkdir()
                break
        self._made.append(path)
        return path

    def _take_lock(self) -> None:
        self._lock = filelock.FileLock(self.path / _LOCK, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            raise Refused(f"another run is writing to {self.path}. Wait for it, or choose another folder.") from None
        self._made.append(self.path / _ASIDE)
        places = (self.path / _ASIDE / str(number) for number in itertools.count(1))
        self._aside = next(place for place in places if not place.exists())

    def _release(self) -> None:
        with contextlib.suppress(OSError):  # Windows removes it on release
            (self.path / _LOCK).unlink()
        self._lock.release()

    def _survey(self, overwrite: bool, recognise: Callable[[Path], Iterable[str]]) -> None:
        if not overwrite and any(entry.name[0] != "." or entry.name == LEDGER for entry in self.path.iterdir()):
            raise Refused(f"{self.path} is not empty. Choose another folder with -o, or add --overwrite.")
        self._refuse_input(self.path / _ASIDE, *(self.path / _ASIDE).rglob("*"))
        self.earlier = self._ledger.intact(self._ledger.read() or dict.fromkeys(recognise(self.path), ""))

    def _retire(self, name: str) -> None:
        self._refuse_input(self.path / name, *self._folders_of(name))
        self._set_aside(name)
        self._made += self._folders_of(name)
        del self.earlier[name]

    def _refuse_input(self, *paths: Path) -> None:
        if read := [path for path in paths if identities([path]) & self._inputs]:
            raise Refused(f"{read[0]} is this run's input, and would be replaced. Choose another folder with -o.")

    def _folders_of(self, name: str) -> list[Path]:
        return [self.path / folder for folder in Path(name).parents[:-1]]

    def _set_aside(self, name: str) -> None:
        (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).replace(self._aside / name)
        self._moved.append(name)

    def _put_back(self) -> None:
        for name in self._moved:
            (self._aside / name).replace(self.path / name)
        shutil.rmtree(self._aside, ignore_errors=True)

    def _remove_empty_folders(self) -> None:
        for folder in sorted(set(self._made), reverse=True):
            with contextlib.suppress(OSError):
                folder.rmdir()
