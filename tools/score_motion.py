"""Score motion.yaml on labelled clips: python -m tools.score_motion FOLDER

Each subfolder has `video.mp4`, a `truth.csv` of frame, id, x, y and size, and a `source.json` whose `count` is the
number of animals, or null. A box's centre is right within half the true size. Only labelled frames count.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import engine
from nodes import Background, Video
from nodes.messages import Track


def idf1(frames: Sequence[Sequence[Track]], truth: np.ndarray) -> float:
    """The F1 score of the positions, under the best pairing of found and true ids."""
    hits: Counter[tuple[int, int]] = Counter()
    found = 0
    for number in np.unique(truth["frame"]).astype(int):
        true = truth[truth["frame"] == number]
        tracks = [(track.id or 0, track.box.centre) for track in frames[number] if track.box]
        found += len(tracks)
        distances = cdist(np.column_stack([true["x"], true["y"]]), np.reshape([each[1] for each in tracks], (-1, 2)))
        for row, column in np.argwhere(distances <= true["size"][:, None] / 2):
            hits[int(true["id"][row]), tracks[column][0]] += 1
    table = np.zeros(np.max([(0, 0), *hits], axis=0) + 1)
    for pair, count in hits.items():
        table[pair] = count
    return float(2 * table[linear_sum_assignment(table, maximize=True)].sum() / (len(truth) + found))


def detector_milliseconds(video: Path) -> float:
    """Of CPU time for each frame, as at a camera, with the conversion from the decoder's planes."""
    seconds = []
    with Background() as detector:
        for frame in Video(uri=str(video)):
            began = time.process_time()
            detector(frame)
            seconds.append(time.process_time() - began)
    return 1000 * float(np.mean(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    rows = {}
    for folder in sorted(path.parent for path in parser.parse_args().folder.glob("*/truth.csv")):
        truth = np.genfromtxt(folder / "truth.csv", delimiter=",", names=True)
        count = json.loads((folder / "source.json").read_bytes())["count"]
        video = folder / "video.mp4"
        runs = (
            engine.stream("motion", "tracker", input=video, detector={"survey": survey}, tracker={"count": given})
            for survey, given in ((True, count), (False, count), (True, None))
        )
        rows[folder.name] = [*(idf1(list(run), truth) for run in runs), detector_milliseconds(video)]
    print(f"{'':20}{'file':>10}{'camera':>10}{'no count':>10}{'ms':>10}")
    for name, row in (rows | {"mean": np.mean([*rows.values()], axis=0)}).items():
        print(f"{name:20}" + "".join(f"{value:10.2f}" for value in row))


if __name__ == "__main__":
    main()
