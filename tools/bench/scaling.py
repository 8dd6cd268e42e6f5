"""Time and peak memory at ten times the particles, pixels, clip length and nodes."""

from functools import partial

from tools.bench import graphs
from tools.bench.footage import Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

PIXELS = 640 * 360
PARTICLES = 256
NODES = 5
COUNT = 200
# Frames pass in batches and wait for hindsight, so a rate taken over a few dozen is far off.
LAPS = 8


def measure(footage: Footage, rounds: int) -> str:
    def tracking(pixels: int = PIXELS, laps: int = LAPS, particles: int = PARTICLES) -> partial:
        options = (*graphs.TRACKING_ONLY, "--set", f"tracker.particles={particles}")
        return partial(graphs.basketball, footage.resized(pixels, laps), *options)

    footage.warm_up()
    # In each group the first is the base of the others.
    groups = [
        {
            f"tracking, {PARTICLES} particles, {PIXELS:,} pixels, {LAPS * len(footage.opening)} frames": tracking(),
            "10 times the particles": tracking(particles=10 * PARTICLES),
            "10 times the pixels": tracking(pixels=10 * PIXELS),
            "10 times the clip length": tracking(laps=10 * LAPS),
        },
        {
            f"a chain of {NODES} nodes that do nothing": partial(graphs.chain, NODES - 2, graphs.TINY, COUNT),
            "10 times the nodes": partial(graphs.chain, 10 * NODES - 2, graphs.TINY, COUNT),
        },
    ]
    rows = []
    for trials in groups:
        got = interleave(trials, rounds).values()
        times = [[1000 / reading.rate for reading in readings] for readings in got]
        peaks = [[reading.megabytes for reading in readings] for readings in got]
        for name, time, peak in zip(trials, times, peaks, strict=True):
            rows.append([name, time, ratios(time, times[0]), peak, ratios(peak, peaks[0])])
    return table(["Run", "ms per frame", "Ratio to base", "Peak MB", "Ratio to base"], rows)
