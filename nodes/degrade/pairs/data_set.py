"""A data set in its output folder. Files appear whole, and only after the manifest has named them."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from engine.kit.files import replacing
from engine.kit.folder import OutputFolder
from nodes.degrade.pairs import lists, manifest
from nodes.degrade.pairs.manifest import ManifestEntry

PREVIEW = "preview.png"


def files_of(root: Path) -> Iterator[str]:
    """Whatever the run whose manifest lies here may have written."""
    if manifest.is_data_set(root):
        settings = manifest.settings(root)
        yield manifest.FILE
        yield from (name for name, _ in lists.texts(root, settings))
        yield from (name for _, name in lists.edsr_links(root, settings.scale))
        for entry in manifest.entries(root):
            yield from manifest.files(entry) + lists.class_files(entry)
        with suppress(OSError), (root / PREVIEW).open("rb") as file:
            yield from [PREVIEW] * (manifest.FORMAT.encode() in file.read(128))


def start(folder: OutputFolder, header: ManifestEntry) -> None:
    folder.clear()
    folder.reserve(*lists.names())
    folder.write(manifest.FILE, manifest.line(header))


def resume(folder: OutputFolder, header: ManifestEntry) -> int:
    """Keeps the lines up to the first whose files are not all there, and returns their number."""
    root = folder.path
    earlier = manifest.header(root)
    settings = asdict(manifest.settings(root))
    changed = [f"--{key} (it was {value})" for key, value in settings.items() if header["settings"][key] != value]
    changed = changed or [f"the {key}" for key in ("recipe", "inputs") if earlier[key] != header[key]]
    if changed:
        raise ValueError(
            f"{root} cannot be resumed, since this differs from its run: {', '.join(changed)}. "
            "Repeat that run's command, or start again with --overwrite."
        )
    folder.resume([manifest.FILE, *folder.earlier])
    kept = 0
    for entry in manifest.entries(root):
        if not all((root / name).is_file() for name in manifest.files(entry)):
            break
        kept += 1
    with (root / manifest.FILE).open("r+b") as file:
        file.truncate(sum(len(file.readline()) for _ in range(kept + 1)))
    return kept


def add(folder: OutputFolder, entry: ManifestEntry, contents: list[bytes]) -> None:
    with (folder.path / manifest.FILE).open("ab") as file:
        file.write(manifest.line(entry))
    for name, content in zip(manifest.files(entry), contents, strict=True):
        folder.write(name, content)


def link(folder: OutputFolder, original: str, name: str) -> None:
    path = folder.claim(name)
    path.unlink(missing_ok=True)
    try:
        path.hardlink_to(folder.path / original)
    except OSError:
        with replacing(path) as copy, (folder.path / original).open("rb") as file:
            shutil.copyfileobj(file, copy)
