"""MOTChallenge text, and the list of labels that CVAT reads beside it."""

from pathlib import Path, PurePath

from engine.kit.plain import PlainRecord
from nodes.write.formats.rows import RowFile, utf8

DEFAULT_LABEL = "object"
"""For a track with no label, since CVAT cannot import a box that has no class."""


def labels_name(file: str) -> str:
    """CVAT looks for `labels.txt`. Beside a file of another name it has a prefix, so that two writers do not clash."""
    path = PurePath(file)
    prefix = "" if path.name in ("mot.txt", "gt.txt") else f"{path.stem}-"
    return str(path.with_name(f"{prefix}labels.txt"))


class LabelsFile(RowFile):
    """One label a line. A label's class is its line number."""

    def __init__(self, path: Path, resume: bool = False) -> None:
        super().__init__(path, resume)
        self._classes = {line: number for number, line in enumerate(path.read_bytes().splitlines(), 1)}

    def class_of(self, label: str | None) -> int:
        """Classes are numbered as they appear. A run with one label thus has only class 1, as TrackEval requires."""
        text = " ".join((label or "").split()) or DEFAULT_LABEL
        line = utf8(text)
        if line not in self._classes:
            self._classes[line] = len(self._classes) + 1
            self.add({}, {"label": text})
            self.flush()
        return self._classes[line]

    def _line(self, row: PlainRecord) -> str:
        return f"{row['label']}\n"


class MotFile(RowFile):
    """Rows are tracks with a `class`. In the file, frames and pixels count from 1."""

    def _line(self, row: PlainRecord) -> str:
        left = round(row["x"] + 1, 6)
        top = round(row["y"] + 1, 6)
        box = f"{left},{top},{row['w']},{row['h']}"
        # The last two columns are the visibility, which is not measured, and one that only 3-D tracking uses.
        return f"{row['frame'] + 1},{row['id']},{box},{row['confidence']},{row['class']},1,-1\n"
