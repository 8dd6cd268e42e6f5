"""From launching `engine run` to the first frame's result."""

from functools import partial

from tools.bench import graphs
from tools.bench.footage import Footage
from tools.bench.rounds import interleave
from tools.bench.tables import table


def measure(footage: Footage, rounds: int) -> str:
    footage.warm_up()
    trials = {
        "source and sink": partial(graphs.chain, 0, graphs.TINY, 1),
        "basketball": partial(graphs.basketball, footage.file, "--set", "source.end=0.1"),
    }
    rows = [[name, [reading.times[0] for reading in got]] for name, got in interleave(trials, rounds).items()]
    return table(["Pipeline", "Seconds to the first frame"], rows)
