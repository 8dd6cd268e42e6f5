"""The lists and file names that training scripts read, and ClassSR's three classes. All follow from the manifest."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nodes.degrade.pairs import manifest
from nodes.degrade.pairs.manifest import CLASSES, SPLITS, ManifestEntry
from nodes.degrade.pairs.settings import PairSettings

_LINES = {
    "meta_info": "{name}.png ({height},{width},3)\n",
    "pairs_real_esrgan": "HR{kind}/{name}.png, LR{kind}/{name}.png\n",
    "pairs_d2c": "{folder}LR{kind}/{name}.png {folder}HR{kind}/{name}.png\n",
}
_KINDS = ("", "_sub")


def names() -> list[str]:
    return [f"{split}/{stem}{kind}.txt" for split in SPLITS for stem in _LINES for kind in _KINDS]


def texts(root: Path, settings: PairSettings) -> Iterator[tuple[str, list[bytes]]]:
    """Each list's name and lines."""
    images: dict[tuple[str, str], list[tuple[str, int, int]]] = {}
    for entry in manifest.pairs(root):
        images.setdefault((entry["split"], ""), []).append((entry["name"], *entry["size"]))
        for patch in entry.get("patches", []):
            side = settings.patch or 0
            images.setdefault((entry["split"], "_sub"), []).append((patch["name"], side, side))
    for (split, kind), rows in images.items():
        folder = f"{root.resolve().as_posix()}/{split}/" if suits_d2c(root) else ""
        for stem, form in _LINES.items():
            lines = [
                form.format(name=name, height=height, width=width, kind=kind, folder=folder)
                for name, height, width in rows
            ]
            yield f"{split}/{stem}{kind}.txt", [os.fsencode(line) for line in lines]


def suits_d2c(root: Path) -> bool:
    """Whether D2C-SR can read absolute paths into this folder. It splits its list at line ends and spaces."""
    return not set(str(root.resolve())) & set(" \r\n")


def edsr_links(root: Path, scale: int) -> Iterator[tuple[str, str]]:
    """Each whole LR image, and the name under which EDSR's loaders look for it, whatever its degradation."""
    for entry in manifest.pairs(root):
        split = entry["split"]
        name = entry["name"]
        yield f"{split}/LR/{name}.png", f"{split}/LR_bicubic/X{scale}/{name}x{scale}.png"


def class_limits(root: Path) -> tuple[float, float] | None:
    """The PSNRs at which medium and easy begin: the training set's terciles."""
    scores = [item["psnr"] for entry in manifest.pairs(root) if entry["split"] == "train" for item in _rated(entry)]
    if not scores:
        return None
    ranked = np.sort(scores)
    return float(ranked[len(ranked) // 3]), float(ranked[2 * len(ranked) // 3])


def class_links(root: Path, limits: tuple[float, float]) -> Iterator[tuple[str, str]]:
    """Each image, and its name in its class."""
    for entry in manifest.pairs(root):
        split = entry["split"]
        kind = "_sub" if "patches" in entry else ""
        for item in _rated(entry):
            level = CLASSES[sum(item["psnr"] < limit for limit in limits)]
            for side in ("HR", "LR"):
                yield f"{split}/{side}{kind}/{item['name']}.png", f"{split}/{level}/{side}/{item['name']}.png"


def class_files(entry: ManifestEntry) -> list[str]:
    """Wherever the entry's images may be sorted to."""
    return [
        f"{entry['split']}/{level}/{side}/{item['name']}.png"
        for item in _rated(entry)
        for level in CLASSES
        for side in ("HR", "LR")
    ]


def _rated(entry: ManifestEntry) -> list[ManifestEntry]:
    return [item for item in entry.get("patches", [entry]) if "psnr" in item]
