import itertools

from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table


def test_sides_take_turns_and_are_compared_round_by_round():
    clock = itertools.count(1)
    got = interleave({"ours": clock.__next__, "peer": clock.__next__}, 3)
    assert got == {"ours": [1, 4, 5], "peer": [2, 3, 6]}
    rows = [["gain", ratios(got["ours"], got["peer"])], ["rate", [1500, 20, 300]], ["once", [7]]]
    assert table(["What", "Figure"], rows).splitlines() == [
        "| What | Figure |",
        "| --- | --- |",
        "| gain | 0.83 (0.50 to 1.33) |",
        "| rate | 300 (20.0 to 1,500) |",
        "| once | 7.00 |",
    ]
