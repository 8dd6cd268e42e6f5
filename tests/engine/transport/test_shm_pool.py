import errno
import os

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Frame
from engine.transport.shm_pool import MAX_SLOTS, MIN_BYTES, ShmPool


def processes(folder, count=3):
    group = [ShmPool(str(folder), f"p{seat}", seat, count) for seat in range(count)]
    for slots in group:
        slots.reset(1)
    return group


def picture(value, size=MIN_BYTES):
    return np.full((size // 64, 64), value, np.uint8)


def hand(sender, receiver, array, frame, epoch=1):
    (data,) = receiver.unpack(*sender.pack([array], epoch, frame), epoch)
    return np.frombuffer(data, np.uint8).reshape(array.shape)


def test_a_frame_is_written_once_however_it_spreads_and_its_slot_is_reused(tmp_path):
    a, b, c = processes(tmp_path)
    for frame in range(20):
        original = picture(frame, 4 * MIN_BYTES)
        first = hand(a, b, original, frame)
        second = hand(a, c, original, frame)
        rows = hand(b, c, first[1000:3000], frame)
        assert (rows == frame).all() and (second == frame).all() and not rows.flags.writeable
        del original, first, second, rows
    assert [path.name for path in tmp_path.iterdir()] == ["slot-p0-0"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("nnpppddr"), st.integers(0, 99), st.integers(0, 2)), max_size=120))
def test_no_held_frame_ever_changes(tmp_path_factory, moves):
    group = processes(tmp_path_factory.mktemp("slots"))
    held = []
    epoch = 1
    for frame, (move, choice, seat) in enumerate(moves):
        if move == "n":
            held.append(
                (
                    frame,
                    seat,
                    hand(group[choice % 3], group[seat], picture(frame, MIN_BYTES << choice % 4), frame, epoch),
                )
            )
        elif move == "p" and held:
            value, holder, array = held[choice % len(held)]
            held.append((value, seat, hand(group[holder], group[seat], array[::1], frame, epoch)))
        elif move == "d" and held:
            del held[choice % len(held)]
        elif move == "r":
            epoch += 1
            for slots in group:
                slots.reset(epoch)
        assert all((array == value).all() for value, _, array in held)


def test_with_no_slot_free_the_socket_is_used(tmp_path):
    a, b, _ = processes(tmp_path)
    kept = [hand(a, b, picture(frame), frame) for frame in range(MAX_SLOTS + 5)]
    assert [int(array.max()) for array in kept] == list(range(MAX_SLOTS + 5))
    assert len(list(tmp_path.iterdir())) == MAX_SLOTS
    b.reset(2)
    a.reset(2)
    assert not list(tmp_path.iterdir())
    assert (kept[3] == 3).all()


def test_with_no_shared_memory_left_the_socket_is_used(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full)
    a, b, _ = processes(tmp_path)
    assert (hand(a, b, picture(7).T, 0) == 7).all()
    assert not list(tmp_path.iterdir())


def test_a_slot_of_an_ended_epoch_is_not_found(tmp_path):
    a, b, _ = processes(tmp_path)
    packed = a.pack([picture(1)], 1, 0)
    a.reset(2)
    assert b.unpack(*packed, 1) is None


def test_a_lent_array_is_sent_without_a_copy_and_kept_until_its_last_reader_lets_go(tmp_path):
    a, b, _ = processes(tmp_path)
    lent = a.lend((300, 300, 3))
    lent[:] = 7
    assert Frame(lent, 0, 0).image is lent
    received = hand(a, b, lent, 0)
    assert len(list(tmp_path.iterdir())) == 1
    del lent
    a.lend((300, 300, 3))[:] = 9
    assert (received == 7).all()
    del received
    kept = [a.lend((300, 300, 3)) for _ in range(2)]
    assert len(list(tmp_path.iterdir())) == len(kept)
