"""The pacer against a simulated chain of nodes, on a simulated clock."""

import heapq

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.runtime.pacer import Pacer

STEP = 0.001


def simulate(services, link, looped=False, seconds=12):
    """When each frame was admitted and when it left the chain, with a fresh frame always at hand."""
    names = [str(number) for number in range(len(services))]
    pacer = Pacer(names, [(names[0], names[-1])] if looped else [])
    free = [0.0] * len(services)
    reports = []
    passages = []
    for tick in range(int(seconds / STEP)):
        now = tick * STEP
        while reports and reports[0][0] <= now:
            moment, name, took, waited = heapq.heappop(reports)
            pacer.finish(name, moment, took, waited)
        if pacer.opens_at(now) <= now:
            pacer.admit(now)
            arrives = now + link
            for number, took in enumerate(services):
                starts = max(arrives, free[number], free[-1] if looped and number == 0 else 0)
                free[number] = starts + took
                heapq.heappush(reports, (free[number] + link, names[number], took, starts - arrives))
                arrives = free[number]
            passages.append((now, arrives))
    return passages[8:]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.floats(0.01, 0.15), min_size=1, max_size=4), st.sampled_from([0, 0.03]), st.booleans())
def test_frames_never_queue_and_the_slowest_part_never_idles(services, link, looped):
    passages = simulate(services, link, looped)
    period = (passages[-1][0] - passages[0][0]) / (len(passages) - 1)
    assert max(left - admitted for admitted, left in passages) <= sum(services) + link + 2 * STEP
    assert period <= (sum(services) if looped else max(services)) + 2 * STEP


def test_nothing_more_enters_behind_a_node_that_is_late():
    pacer = Pacer(["node"])
    pacer.admit(0)
    pacer.finish("node", 0.1, 0.1, 0)
    pacer.admit(0.1)
    assert pacer.opens_at(0.15) == 0.2
    assert pacer.opens_at(0.3) == float("inf")
