"""The folder that a command writes its results to. One command uses it at a time.

New results are written in place, so earlier ones are first moved to `.replaced/N`, with their ledger. A command that is
refused moves them back. Otherwise one rule decides their fate, in `_delete_replaced`: a file is deleted only by a
command that has completed and replaces it, and only if its fingerprint proves that nobody has changed it. Whatever
fails that test stays in `.replaced`. An input of the command is never moved or deleted.
"""

import contextlib
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Set
from datetime import datetime
from pathlib import Path
from typing import Self

import filelock

from engine.kit.errors import Refused
from engine.kit.files import FileIdentity, identities, numbered, write_whole
from engine.kit.ledger import LEDGER, Ledger, fingerprint, not_ours

_log = logging.getLogger(__name__)
_LOCK = ".lock"
_ASIDE = ".replaced"


class OutputFolder:
    """End it with `finish` or `undo`, or use it in a `with` block.

    With no `path`, it is a new dated folder under `runs/`. `inputs` are what the command reads. `recognise` names the
    earlier results in a folder that has no ledger. `owner` identifies the input whose results these are. A `batch`
    holds the inputs of all of a batch's runs, each of which replaces only results of the same owner.
    """

    def __init__(
        self,
        path: Path | None,
        overwrite: bool = False,
        inputs: Iterable[str | Path | None] = (),
        recognise: Callable[[Path], Iterable[str]] = lambda _: (),
        *,
        owner: str = "",
        batch: Set[FileIdentity] | None = None,
    ) -> None:
        self._inputs = identities(inputs)
        self._owner = owner
        self._batch = batch
        self._made: list[Path] = []
        self._moved: list[str] = []
        self._is_resumed = False
        self._replaces_all = False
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
                self._ledger.write(self.earlier, owner)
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
        self._replaces_all = True
        self._ledger.write({}, self._owner)

    def resume(self, names: Iterable[str]) -> None:
        """Carry an earlier run on: these files of it count as this one's."""
        self.earlier = {}
        self._is_resumed = True
        self._replaces_all = True
        self._ledger.write(dict.fromkeys(names, ""), self._owner)
        _remove_if_spent(self._aside)

    def reserve(self, *names: str) -> None:
        """Refuse now if somebody else's file has a name that may be needed later."""
        ours = self._ledger.read()
        for name in names:
            if os.path.lexists(self.path / name) and name not in ours:
                raise not_ours(self.path / name)

    def claim(self, file: str) -> Path:
        """The path to write to. An earlier result of that name is set aside."""
        name = self._ledger.name_of(file)
        if name in self.earlier:
            self._retire(name)
        return self._ledger.claim(name)

    def write(self, file: str, data: bytes) -> Path:
        path = self.claim(file)
        write_whole(path, data)
        return path

    def finish(self, is_complete: bool) -> None:
        """Keep what was written. The earlier results go only if it is complete."""
        with contextlib.suppress(OSError):  # on a full disk the names alone must do
            written = self._written()
            entries = self.earlier | {name: fingerprint(self.path / name) for name in written}
            self._ledger.write(entries, self._owner)
            if not entries:
                (self.path / LEDGER).unlink()
            if is_complete:
                self._delete_replaced(set(written))
        _remove_if_spent(self._aside)
        if self._aside.exists() and is_complete:
            advice = "They may have been edited, or be another input's. Delete them when you no longer need them."
            _log.warning("Earlier results are kept in %s. %s", self._aside, advice)
        elif self._aside.exists():
            _log.warning("The earlier results are kept in %s, since this run did not complete.", self._aside)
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
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise Refused(f"{nearest} is a file. Name a folder with -o.")
        self._made += [folder for folder in (path.absolute(), *path.absolute().parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        return path.absolute()

    def _make_dated(self) -> Path:
        runs = self._make(Path("runs"))
        now = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        for name in numbered(now):
            with contextlib.suppress(FileExistsError):
                path = runs / name
                path.mkdir()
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
        self.earlier = self._ledger.intact(self._ledger.read() or dict.fromkeys(recognise(self.path), ""))
        if not self._may_replace(self._ledger):
            # Without their fingerprints they can be moved out of the way, but never deleted.
            self.earlier = dict.fromkeys(self.earlier, "")

    def _may_replace(self, ledger: Ledger) -> bool:
        return self._batch is None or ledger.owner() == self._owner

    def _retire(self, name: str) -> None:
        if path := self._input_at(self.path, name):
            raise Refused(f"{path} is this run's input, and would be replaced. Choose another folder with -o.")
        self._set_aside(name)
        self._made += self._folders_of(name)
        del self.earlier[name]

    def _delete_replaced(self, written: Set[str]) -> None:
        """Delete what this command, or an incomplete one before it, has set aside and is now replaced."""
        for folder in (self.path / _ASIDE).glob("*"):
            ledger = Ledger(folder)
            if folder.is_symlink() or not self._may_replace(ledger):
                continue
            replaced = {
                name: mark for name, mark in ledger.read().items() if mark and (self._replaces_all or name in written)
            }
            for name in ledger.intact(replaced):
                if not self._input_at(folder, name):
                    (folder / name).unlink()
            _remove_if_spent(folder)

    def _input_at(self, folder: Path, name: str) -> Path | None:
        """The file itself, or a folder that holds it, if the command reads that."""
        for part in (Path(name), *Path(name).parents[:-1]):
            found = identities([folder / part])
            if found & self._inputs or (self._batch and found & self._batch):
                return folder / part
        return None

    def _folders_of(self, name: str) -> list[Path]:
        return [self.path / folder for folder in Path(name).parents[:-1]]

    def _set_aside(self, name: str) -> None:
        (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).replace(self._aside / name)
        self._moved.append(name)

    def _put_back(self) -> None:
        for name in self._moved:
            (self._aside / name).replace(self.path / name)
        _remove_if_spent(self._aside)

    def _remove_empty_folders(self) -> None:
        for folder in sorted(set(self._made), reverse=True):
            with contextlib.suppress(OSError):
                folder.rmdir()


def _remove_if_spent(aside: Path) -> None:
    """Remove a folder of `.replaced` that holds nothing but its ledger and empty folders."""
    for folder, _, _ in os.walk(aside, topdown=False):
        with contextlib.suppress(OSError):
            Path(folder).rmdir()
    with contextlib.suppress(OSError):
        if list(aside.iterdir()) == [aside / LEDGER]:
            (aside / LEDGER).unlink()
            aside.rmdir()
