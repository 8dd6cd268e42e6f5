"""A whole run, from inputs to a finished data set."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from engine.kit.errors import Failed, refusing
from engine.kit.folder import OutputFolder
from engine.kit.words import short_path
from nodes.degrade.draw import draw
from nodes.degrade.pairs import data_set, lists, manifest, sources
from nodes.degrade.pairs.make import PairJob, skipped
from nodes.degrade.pairs.on_ray import on_ray
from nodes.degrade.pairs.preview import contact_sheet
from nodes.degrade.pairs.settings import PairSettings
from nodes.degrade.pairs.workers import affordable_workers, local
from nodes.degrade.recipe import Recipe, load_recipe
from nodes.progress import progress


def make_pairs(
    inputs: list[Path],
    out: Path,
    settings: PairSettings,
    *,
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    preview: bool = False,
) -> str:
    """Returns a summary. Raises `ValueError` or `Refused` for whatever the user can put right."""
    kernels, noise = (Path(path) if path else None for path in (settings.kernels, settings.noise))
    recipe = load_recipe(settings.recipe, kernels=kernels, noise=noise)
    settings = replace(settings, cleanup=settings.cleanup or recipe.cleanup)
    draw(recipe, settings.scale, 0)  # refuses a scale that the recipe cannot serve
    files = sources.find(inputs, out)
    count, most_pixels = sources.survey(files, settings)
    total = count * settings.variants
    header = {
        "format": manifest.FORMAT,
        "version": manifest.VERSION,
        "settings": asdict(settings),
        "recipe": json.loads(json.dumps(recipe.source)),
        "inputs": sources.fingerprint(files),
    }
    if manifest.is_data_set(out):
        manifest.header(out)  # refuses a newer version's
        if not (resume or overwrite):
            raise ValueError(f"{out} is not empty. Choose another folder with -o, or add --resume or --overwrite.")
    resume = resume and manifest.is_data_set(out)
    whole_before = _whole_inputs(out) if overwrite and manifest.is_data_set(out) else set()
    read = [*files, settings.recipe, kernels, noise]
    with (
        on_ray(ray, workers) if ray else local(min(workers or affordable_workers(most_pixels), total)) as run,
        OutputFolder(out, overwrite or resume, read, data_set.files_of) as folder,
        refusing(ValueError),
    ):
        done = data_set.resume(folder, header) if resume else 0
        if not resume:
            data_set.start(folder, header)
        folder.reserve(*[data_set.PREVIEW] * preview)
        jobs = _jobs(files, recipe, settings)
        for kept, job in zip(manifest.entries(out), itertools.islice(jobs, done), strict=False):
            if "skipped" not in kept and kept["record"] != job.entry.get("record"):
                raise ValueError(f"{out} was begun with other kernels or noise patches. Start again with --overwrite.")
        said = None
        with progress(done, total, "pairs") as advance:
            for entry, contents in run(jobs):
                data_set.add(folder, entry, contents)
                reason = entry.get("skipped")
                advance(f"Skipped: {reason}" if reason and reason != said else None)
                said = reason
        summary = _finish(folder, settings, preview)
        if whole_before and (lost := whole_before & _skipped_inputs(out)):
            # Within the block, so that the folder keeps the earlier data set.
            raise Failed(f"'{min(lost)}' was skipped, although the earlier data set has its pairs.\n{summary}")
        return summary


def _skipped_inputs(root: Path) -> set[str]:
    return {entry["source"] for entry in manifest.entries(root) if "skipped" in entry}


def _whole_inputs(root: Path) -> set[str]:
    try:
        return {entry["source"] for entry in manifest.entries(root)} - _skipped_inputs(root)
    except ValueError:  # A damaged manifest may be overwritten.
        return set()


def _jobs(files: list[Path], recipe: Recipe, settings: PairSettings) -> Iterator[PairJob]:
    for source in sources.sources(files, settings):
        for variant in range(1, settings.variants + 1):
            name = f"{source.name}_v{variant}" if settings.variants > 1 else source.name
            entry: manifest.ManifestEntry = {"name": name, "split": source.split, "source": str(source.path)}
            if source.frame is not None:
                entry["frame"] = source.frame
            # Through JSON, so that the pair is made from exactly what the manifest will hold.
            entry["record"] = json.loads(json.dumps(draw(recipe, settings.scale, settings.seed_for("draw", name))))
            entry["noise_seed"] = settings.seed_for("noise", name)
            yield PairJob(skipped(entry, source.problem) if source.problem else entry, settings, source.image)


def _finish(folder: OutputFolder, settings: PairSettings, preview: bool) -> str:
    counts: Counter[str] = Counter()
    passed_over = set()
    for entry in manifest.entries(folder.path):
        if "skipped" in entry:
            passed_over.add(entry["source"])
        else:
            patches = entry.get("patches")
            counts.update({"pairs": 1, entry["split"]: 1, "patches": len(patches or []), "bare": patches == []})
    if not counts:
        raise ValueError(f"no pair could be made: every input was skipped ({len(passed_over)}).")
    for name, lines in lists.texts(folder.path, settings):
        folder.write(name, b"".join(lines))
    for original, name in lists.edsr_links(folder.path, settings.scale):
        data_set.link(folder, original, name)
    said = [
        f"Pairs in {short_path(folder.path)}: {counts['pairs']} ({counts['train']} train, {counts['val']} val). "
        f"Inputs skipped: {len(passed_over)}."
    ]
    if settings.cleanup != 1:
        said.append(f"HR is each photo reduced {settings.cleanup} times, to clean it. --cleanup 1 keeps its size.")
    if not lists.suits_d2c(folder.path):
        said.append("D2C-SR cannot read a path with a space, so pairs_d2c.txt has paths from its own folder.")
    if settings.patch:
        said.append(f"Patches: {counts['patches']}. Pairs smaller than a patch: {counts['bare']}.")
    if settings.classes and (limits := lists.class_limits(folder.path)):
        for original, name in lists.class_links(folder.path, limits):
            data_set.link(folder, original, name)
        said.append(f"Classes: hard below {limits[0]:.2f} dB, easy from {limits[1]:.2f} dB.")
    if preview:
        folder.write(data_set.PREVIEW, contact_sheet(folder.path, settings.scale))
        said.append(f"Contact sheet: {short_path(folder.path / data_set.PREVIEW)}")
    return "\n".join(said)
