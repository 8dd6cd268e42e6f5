"""The lists that training scripts read, and ClassSR's three classes. All follow from the manifest."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nodes.degrade.pairs import manifest
from nodes.degrade.pairs.manifest import CLASSES, SPLITS, ManifestEntry
from nodes.degrade.pairs.settings import PairSettings

_LINES = {
    "meta_info": "{name}.png ({height},{width},3)\n",
    "pairs_real_esrgan": "HR{kind}/{name}.png, LR{kind}/{name}.png\n",
    "pairs_d2c": "LR{kind}/{name}.png HR{kind}/{name}.png\n",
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
        for stem, form in _LINES.items():
            lines = [form.format(name=name, height=height, width=width, kind=kind) for name, height, width in rows]
            yield f"{split}/{stem}{kind}.txt", [line.encode() for line in lines]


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
        split, kind = entry["split"], "_sub" if "patches" in entry else ""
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
