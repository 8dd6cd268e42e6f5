"""Run reframe.yaml on clips, and report how often the tracked subject is in the window and how the camera moves.

python -m tools.score_reframe CLIP... [--model FILE] [--sheets FOLDER]
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from engine.testing import run_source
from nodes.video.node import Video

SHEET_PICTURES = 14


def columns(path: Path, names: list[str]) -> np.ndarray:
    with path.open(newline="", encoding="utf-8") as file:
        return np.array([[row[name] for name in names] for row in csv.DictReader(file)])


def report(out: Path, size: tuple[int, int]) -> str:
    tracks = columns(out / "subject.csv", ["state", *"xywh"])
    crops = columns(out / "crops.csv", ["cut", *"xywh"])
    tracked = tracks[:, 0] == "tracking"
    windows = crops[:, 1:].astype(float)
    boxes = tracks[tracked, 1:].astype(float)
    around = windows[tracked]
    # No window could hold a centre that lies beyond the picture.
    offsets = np.clip(boxes[:, :2] + boxes[:, 2:] / 2, 0, size) - around[:, :2]
    inside = ((offsets >= 0) & (offsets <= around[:, 2:])).all(axis=1)
    still = (np.diff(windows, axis=0) == 0).all(axis=1)
    jumps = sum(cut.lower() in ("true", "1") for cut in crops[1:, 0])
    summary = json.loads((out / "summary.json").read_text())
    return (
        f"inside {inside.sum()}/{len(inside)} ({inside.sum() / max(len(inside), 1):.1%}), still {still.mean():.0%}, "
        f"jumps {jumps}, {summary['frames'] / summary['seconds']:.0f} frames a second"
    )


def sheet(video: Path, frames: int) -> np.ndarray:
    wanted = set(np.linspace(0, frames - 1, SHEET_PICTURES).round())
    with av.open(str(video)) as container:
        decoded = enumerate(container.decode(video=0))
        return np.hstack(
            [frame.to_ndarray(width=135, height=240, format="bgr24") for at, frame in decoded if at in wanted]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--sheets", type=Path, help="write a strip of each result's frames here")
    parser.add_argument("--model", default="default", help="the detector's")
    options = parser.parse_args()
    for clip in options.clips:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "engine", "run", "reframe", "--headless", "-i", str(clip), "-o", folder]
            command += ["--set", f"detector.model={options.model}"]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)
            out = Path(folder)
            print(f"{clip}: {report(out, run_source(Video, 1, uri=str(clip))[0].size)}", flush=True)
            if options.sheets:
                options.sheets.mkdir(parents=True, exist_ok=True)
                picture = sheet(out / "reframed.mp4", len(columns(out / "crops.csv", ["frame"])))
                cv2.imwrite(options.sheets / f"{clip.parent.name}-{clip.stem}.jpg", picture)


if __name__ == "__main__":
    main()
