"""A whole run, from inputs to a finished data set."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from nodes.degrade.draw import draw
from nodes.degrade.pairs import lists, manifest, sources
from nodes.degrade.pairs.cluster import on_ray
from nodes.degrade.pairs.folder import PREVIEW, Folder, locked
from nodes.degrade.pairs.make import Job, skipped
from nodes.degrade.pairs.preview import contact_sheet
from nodes.degrade.pairs.progress import progress
from nodes.degrade.pairs.settings import Settings
from nodes.degrade.pairs.workers import cores, local
from nodes.degrade.recipe import Recipe, load_recipe


def make_pairs(
    inputs: list[Path],
    out: Path,
    settings: Settings,
    *,
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    preview: bool = False,
) -> str:
    """Returns a summary. Raises `ValueError` for whatever the user can put right."""
    kernels, noise = (Path(path) if path else None for path in (settings.kernels, settings.noise))
    recipe = load_recipe(settings.recipe, kernels=kernels, noise=noise)
    # A recipe that cannot serve this scale is refused before anything is removed.
    draw(recipe, settings.scale, 0)
    files = sources.find(inputs, out)
    total = sources.expected(files, settings) * settings.variants
    header = {
        "format": manifest.FORMAT,
        "version": manifest.VERSION,
        "settings": asdict(settings),
        "recipe": json.loads(json.dumps(recipe.source)),
        "inputs": sources.fingerprint(files),
    }
    folder = Folder(out)
    with on_ray(ray, workers) if ray else local(min(workers or cores(), total)) as run, locked(out):
        done = _open(folder, header, resume, overwrite)
        if preview and not folder.has_own_preview():
            folder.check_free([PREVIEW])
        jobs = _jobs(files, recipe, settings)
        for kept, job in zip(manifest.entries(out), itertools.islice(jobs, done), strict=False):
            if "skipped" not in kept and kept["record"] != job.entry.get("record"):
                raise ValueError(f"{out} was begun with other kernels or noise patches. Start again with --overwrite.")
        said = None
        with progress(done, total) as advance:
            for entry, contents in run(jobs):
                folder.add(entry, contents)
                reason = entry.get("skipped")
                advance(f"Skipped: {reason}" if reason and reason != said else None)
                said = reason
        return _finish(folder, settings, preview)


def _open(folder: Folder, header: manifest.Entry, resume: bool, overwrite: bool) -> int:
    """The number of manifest lines that are already done."""
    if not folder.is_empty():
        if resume:
            return folder.resume(header)
        if not overwrite:
            raise ValueError(
                f"{folder.root} is not empty. Choose another folder with -o, or add --resume or --overwrite."
            )
        if manifest.is_data_set(folder.root):
            folder.clear()
    folder.start(header)
    return 0


def _jobs(files: list[Path], recipe: Recipe, settings: Settings) -> Iterator[Job]:
    for source in sources.sources(files, settings):
        for variant in range(1, settings.variants + 1):
            name = f"{source.name}_v{variant}" if settings.variants > 1 else source.name
            entry: manifest.Entry = {"name": name, "split": source.split, "source": str(source.path)}
            if source.frame is not None:
                entry["frame"] = source.frame
            # Through JSON, so that the pair is made from exactly what the manifest will hold.
            entry["record"] = json.loads(json.dumps(draw(recipe, settings.scale, settings.seed_for("draw", name))))
            entry["noise_seed"] = settings.seed_for("noise", name)
            yield Job(skipped(entry, source.problem) if source.problem else entry, settings, source.image)


def _finish(folder: Folder, settings: Settings, preview: bool) -> str:
    counts: Counter[str] = Counter()
    passed_over = set()
    for entry in manifest.entries(folder.root):
        if "skipped" in entry:
            passed_over.add(entry["source"])
        else:
            patches = entry.get("patches")
            counts.update({"pairs": 1, entry["split"]: 1, "patches": len(patches or []), "bare": patches == []})
    if not counts:
        folder.clear()
        raise ValueError(f"no pair could be made: every input was skipped ({len(passed_over)}).")
    for name, lines in lists.texts(folder.root, settings):
        folder.write(name, lines)
    said = [
        f"Pairs in {folder.root}: {counts['pairs']} ({counts['train']} train, {counts['val']} val). "
        f"Inputs skipped: {len(passed_over)}."
    ]
    if settings.patch:
        said.append(f"Patches: {counts['patches']}. Pairs smaller than a patch: {counts['bare']}.")
    if settings.classes and (limits := lists.class_limits(folder.root)):
        for original, name in lists.class_links(folder.root, limits):
            folder.link(original, name)
        said.append(f"Classes: hard below {limits[0]:.2f} dB, easy from {limits[1]:.2f} dB.")
    if preview:
        folder.write(PREVIEW, [contact_sheet(folder.root, settings.scale)])
        said.append(f"Contact sheet: {folder.root / PREVIEW}")
    return "\n".join(said)
