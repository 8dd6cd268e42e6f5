"""Score the shots node on labelled clips, as they are and in the variants of `score_tracker`.

    python -m tools.score_shots FOLDER...

Each FOLDER holds one folder per clip, with `video.*` and `shots.json`:
{"hoop": [x, y, w, h] or null, "shots": [{"release_frame": 30, "outcome": "made"}]}
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from engine import Frame
from nodes import HsvMask, ParticleFilter, Shots, Video
from nodes.messages import Box
from tools.score_tracker import VARIANTS, Variant

NEAR = 6
"""Frames between a reported release and the labelled one."""
COLUMNS = "labelled", "found", "false", "unaided right", "unaided wrong", "unaided unknown"
COLUMNS += "hoop right", "hoop wrong", "hoop unknown"


def score_clip(labels: Path, variant: Variant) -> Counter[str]:
    truth = json.loads(labels.read_text("utf-8"))
    nodes = {"unaided": Shots()}
    masks = HsvMask(size=320, max_blobs=0)
    tracker = ParticleFilter()
    for whole in Video(uri=str(next(labels.parent.glob("video.*")))):
        if truth["hoop"] and "hoop" not in nodes:
            nodes["hoop"] = Shots(hoop=tuple(variant.box(Box(*truth["hoop"]), whole.size[0])))
        if whole.index % variant.every == 0:
            frame = Frame(variant.picture(whole.image), whole.index, whole.time)
            result = tracker(frame, masks(frame))
            for node in nodes.values():
                node(frame, result.tracks, result.pan)
    for node in nodes.values():
        node.close()
    counts = Counter(labelled=len(truth["shots"]), false=len(nodes["unaided"].results()))
    for name, node in nodes.items():
        for label in truth["shots"]:
            near = (shot for shot in node.results() if abs(shot.release_frame - label["release_frame"]) <= NEAR)
            shot = next(near, None)
            if shot and name == "unaided":
                counts.update(found=1, false=-1)
            if label["outcome"] != "unknown":
                outcome = shot.outcome if shot else "unknown"
                verdict = {label["outcome"]: "right", "unknown": "unknown"}.get(outcome, "wrong")
                counts[f"{name} {verdict}"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    clips = [labels for folder in parser.parse_args().folders for labels in sorted(folder.glob("*/shots.json"))]
    print(f"| Clips | {' | '.join(COLUMNS)} |\n|{'---|' * (1 + len(COLUMNS))}")
    for name, variant in VARIANTS.items():
        total = sum((score_clip(labels, variant) for labels in clips), Counter())
        print(f"| {name} | {' | '.join(str(total[column]) for column in COLUMNS)} |", flush=True)


if __name__ == "__main__":
    main()
