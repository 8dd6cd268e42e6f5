"""Score the `basketball` pipeline on labelled clips, as they are and in the variants of `score_tracker`.

    python -m tools.score_shots FOLDER...

Each FOLDER is one clip's, with `video.*` and `shots.json`:
{"hoop": [x, y, w, h] or null, "shots": [{"release_frame": 30, "outcome": "made"}]}
"""

import argparse
import csv
import json
import tempfile
from collections import Counter
from pathlib import Path

import engine
from nodes import Video
from nodes.messages import Box
from tools.score_tracker import VARIANTS, Variant

NEAR = 10
"""Frames between a reported release and the labelled one."""
COLUMNS = "labelled", "found", "false", "unaided right", "unaided wrong", "unaided unknown"
COLUMNS += "hoop right", "hoop wrong", "hoop unknown"


def shots_in(video: Path, variant: Variant, hoop: list[float] | None = None) -> list[dict[str, str]]:
    """The rows of `shots.csv`."""
    frames = (
        engine.Frame(variant.picture(each.image), each.index, each.time)
        for each in Video(uri=video)
        if not each.index % variant.every
    )
    width = next(iter(Video(uri=video))).size[0]
    settings = {"hoop": hoop and tuple(variant.box(Box(*hoop), width))}
    with tempfile.TemporaryDirectory() as out:
        engine.stream("basketball", input=frames, out=out, skip=["annotated"], shots=settings).wait()
        with Path(out, "shots.csv").open(newline="") as table:
            return list(csv.DictReader(table))


def score_clip(folder: Path, variant: Variant) -> Counter[str]:
    truth = json.loads((folder / "shots.json").read_text("utf-8"))
    video = next(folder.glob("video.*"))
    tables = {"unaided": shots_in(video, variant)}
    if truth["hoop"]:
        tables["hoop"] = shots_in(video, variant, truth["hoop"])
    counts = Counter(labelled=len(truth["shots"]), false=len(tables["unaided"]))
    for name, rows in tables.items():
        for label in truth["shots"]:
            row = next((row for row in rows if abs(int(row["release_frame"]) - label["release_frame"]) <= NEAR), None)
            if row and name == "unaided":
                counts.update(found=1, false=-1)
            if label["outcome"] != "unknown":
                outcome = row["outcome"] if row else "unknown"
                verdict = {label["outcome"]: "right", "unknown": "unknown"}.get(outcome, "wrong")
                counts[f"{name} {verdict}"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--variant", choices=VARIANTS, action="append", help="only this variant; it may be repeated")
    options = parser.parse_args()
    print(f"| Clips | {' | '.join(COLUMNS)} |\n|{'---|' * (1 + len(COLUMNS))}")
    for name in options.variant or VARIANTS:
        total = sum((score_clip(folder, VARIANTS[name]) for folder in options.folders), Counter())
        print(f"| {name} | {' | '.join(str(total[column]) for column in COLUMNS)} |", flush=True)


if __name__ == "__main__":
    main()
