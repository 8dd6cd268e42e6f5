"""What the engine itself costs for each node and frame inside one process."""

from functools import partial

from tools.bench import graphs
from tools.bench.footage import Footage
from tools.bench.rounds import interleave
from tools.bench.tables import table

RELAYS = 10
COUNT = 800


def measure(_: Footage, rounds: int) -> str:
    got = interleave({relays: partial(graphs.chain, relays, graphs.TINY, COUNT) for relays in (0, RELAYS)}, rounds)
    bare, long = ([1e6 / reading.rate for reading in readings] for readings in got.values())
    each = [(more - less) / RELAYS for more, less in zip(long, bare, strict=True)]
    rows = [["source and sink", bare], [f"with {RELAYS} nodes between", long], ["each further node", each]]
    return table(["One process, nodes that do nothing", "µs per frame"], rows)
