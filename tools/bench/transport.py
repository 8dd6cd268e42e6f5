"""Raw frames from process to process, beside pyzmq, imagezmq and ezmsg."""

from functools import partial

from tools.bench import graphs
from tools.bench.children import BenchError, metered
from tools.bench.footage import Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

COUNT = 600
SIZES = {"720p": (1280, 720), "1080p": (1920, 1080)}
OURS = ("engine", "in place")
PEERS = ("pyzmq", "imagezmq", "ezmsg")
COMPARED = (*(("engine", peer) for peer in PEERS), ("in place", "ezmsg"))


def rate(side: str, hops: int, size: tuple[int, int]) -> float:
    if side in OURS:
        reading = graphs.chain(hops - 1, size, COUNT, apart=True, in_place=side == "in place")
    elif side == "ezmsg":
        reading = metered(lambda result: ["tools.bench.peer_ezmsg", result, hops, *size, COUNT])
    else:
        reading = metered(lambda result: ["tools.bench.peer_zmq", result, hops, *size, COUNT, side])
    if len(reading.times) != COUNT:
        raise BenchError(f"{side} delivered {len(reading.times)} of {COUNT} frames.")
    return reading.rate


def measure(_: Footage, rounds: int) -> str:
    sides = (*OURS, *PEERS)
    rates = []
    gains = []
    for hops in (1, 3):
        for name, size in SIZES.items():
            got = interleave({side: partial(rate, side, hops, size) for side in sides}, rounds)
            rates.append([str(hops), name, *got.values()])
            gains.append([str(hops), name, *(ratios(got[ours], got[peer]) for ours, peer in COMPARED)])
    first = table(["Hops", "Size", *(f"{side}, frames/s" for side in sides)], rates)
    return first + "\n\n" + table(["Hops", "Size", *map(" / ".join, COMPARED)], gains)
