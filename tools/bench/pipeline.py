"""The basketball pipeline beside decoding alone."""

from functools import partial

from tools.bench import graphs
from tools.bench.children import metered
from tools.bench.footage import SECONDS, Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table


def measure(footage: Footage, rounds: int) -> str:
    footage.warm_up()
    video = footage.file
    whole = partial(graphs.basketball, video, "--set", f"source.end={SECONDS}")
    trials = {
        "decode alone (OpenCV)": partial(metered, lambda result: ["tools.bench.peer_decode", result, video, SECONDS]),
        "tracking only": partial(whole, *graphs.TRACKING_ONLY),
        "whole pipeline": whole,
    }
    rates = [[reading.rate for reading in readings] for readings in interleave(trials, rounds).values()]
    rows = [[name, samples, ratios(samples, rates[0])] for name, samples in zip(trials, rates, strict=True)]
    return table(["Work", "Frames/s", "Share of decode alone"], rows)
