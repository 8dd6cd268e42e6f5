import copy

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Frame
from engine.observe.summary import Tally
from engine.supervise import protocol
from engine.supervise.gateway import Gateway
from engine.supervise.hosts import Hosts
from engine.transport import codec, session
from engine.transport.network import HostNetwork
from engine.transport.scratch import ScratchSpace
from engine.transport.session import CHUNK_BYTES, Malformed, Session
from tests.pipelines import load, probe, write


def pair():
    chunks = []
    got = []
    ends = [Session(b"i" * 16, b"k" * 32, dials, chunks.append, got.append) for dials in (True, False)]
    return *ends, chunks, got


def test_a_message_arrives_whole_and_unreadable_on_the_way():
    sender, receiver, chunks, got = pair()
    parts = [b"a header", b"secret" * CHUNK_BYTES]
    sender.send(parts, 5)
    for head, sealed in chunks:
        assert b"secret" not in sealed
        receiver.open(head, sealed)
    assert ([part.tobytes() for part in got[0]], receiver.acknowledged) == (parts, 5)


def test_forged_repeated_reordered_and_reflected_chunks_change_nothing():
    sender, receiver, chunks, got = pair()
    sender.send([b"x"], 0)
    (head, sealed), last = chunks
    for end, chunk in ((receiver, last), (receiver, (head, sealed[::-1])), (sender, (head, sealed))):
        with pytest.raises(Malformed):
            end.open(*chunk)
    receiver.open(head, sealed)
    with pytest.raises(Malformed):
        receiver.open(head, sealed)
    receiver.open(*last)
    assert len(got) == 1


def test_an_oversized_message_is_skipped_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(session, "MAX_MESSAGE_BYTES", 100)
    sender, receiver, chunks, got = pair()
    sender.send([b"x" * 101], 0)
    sender.send([b"y"], 0)
    for chunk in chunks:
        receiver.open(*chunk)
    assert (got[0], got[1][0].tobytes()) == (None, b"y")


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 40) | st.floats() | st.sampled_from(["", "a", "b", "log", b"x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just(""), inner),
    max_leaves=4,
)


def places(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree if isinstance(tree, dict) else ():
        yield tree, key
        yield from places(tree[key])


def test_a_damaged_message_is_malformed_or_harmless(tmp_path):
    graph = load(write(tmp_path, "live", source=probe("Count", process="a"), log=probe("Log", "source", "b")))
    network = HostNetwork("b", frozenset("b"), {}, None)
    scratch = ScratchSpace("fuzz")
    tally = Tally(graph)
    gateway = Gateway(graph, network, scratch, Hosts(graph, network, tally, lambda _: None))
    frame = codec.encode(Frame(np.zeros((2, 2, 3), np.uint8), 0, 0), [])
    state = protocol.HostState(counters={"source": tally.of("source")}, failures=(protocol.Failure("x"),))
    sound = [
        [0, "b", "source", [1, 0, [0, 0.0, 0.0, 2, 2], -1, False, []], {"": frame}, []],
        [2, *protocol.write("b", "a", state)[0]],
    ]
    verdicts = set()

    def arrive(message):
        gateway.arrived(gateway.exchange.links["a"], [np.frombuffer(msgpack.packb(message), np.uint8)])

    @settings(derandomize=True, deadline=None, max_examples=600, database=None)
    @given(st.sampled_from(sound), st.integers(0, 999), JUNK)
    def damage(header, choice, junk):
        message = copy.deepcopy(header)
        found = list(places(message))
        holder, key = found[choice % len(found)]
        holder[key] = junk
        try:
            arrive(message)
            verdicts.add("harmless")
        except Malformed:
            verdicts.add("malformed")
        assert tally.summary(False, tmp_path).frames >= -2

    for header in sound:
        arrive(header)
    damage()
    assert verdicts == {"harmless", "malformed"}
