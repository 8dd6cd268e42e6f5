"""The least that a script must do to turn a command's input files into its output files.

python -m tools.bench.peer_files copy|shrink|cluster INPUT OUTPUT
"""

import sys
from pathlib import Path

import numpy as np

CLUSTERS = 5


def rewrite_photos(folder: Path, out: Path, scale: int) -> None:
    import cv2

    out.mkdir()
    for file in sorted(folder.iterdir()):
        image = cv2.imread(str(file))
        if scale > 1:
            small = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
            cv2.imwrite(str(out / f"{file.stem}-small.png"), small)
        cv2.imwrite(str(out / (f"{file.stem}.png" if scale > 1 else file.name)), image)


def labels_of(points: np.ndarray) -> np.ndarray:
    import quitefastmst
    from scipy.sparse import coo_array, csgraph

    edges = quitefastmst.mst_euclid(points)[1][: 1 - CLUSTERS]
    graph = coo_array((np.ones(len(edges)), edges.T), (len(points), len(points)))
    return csgraph.connected_components(graph, directed=False)[1]


def cluster(table: Path, out: Path) -> None:
    labels = labels_of(np.loadtxt(table, delimiter=",", skiprows=1))
    out.write_text("name,label\n" + "".join(f"{row},{label}\n" for row, label in enumerate(labels.tolist(), 1)))


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    if job == "cluster":
        cluster(Path(source), Path(target))
    else:
        rewrite_photos(Path(source), Path(target), 4 if job == "shrink" else 1)
