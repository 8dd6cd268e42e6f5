import threading
import time
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.kit import delivery
from engine.kit.delivery import DeliveryQueue, NoListener, Undeliverable
from tests.pipelines import wait_for


class Receiver:
    """It raises the `failures` in turn, in which `None` is a success, and answers only while `is_awake` is set."""

    def __init__(self, failures=()):
        self.failures = list(failures)
        self.got = []
        self.threads = []
        self.totals = Counter()
        self.is_awake = threading.Event()
        self.is_awake.set()
        self.queue = DeliveryQueue("out", self.deliver, lambda name, amount: self.totals.update({name: amount}))

    def deliver(self, item, _):
        self.threads.append(threading.current_thread())
        assert self.is_awake.wait(60)
        if self.failures and (failure := self.failures.pop(0)):
            raise failure
        self.got.append(item)

    def stall(self):
        self.is_awake.clear()
        self.queue.put("first", is_event=True)
        wait_for(lambda: self.threads)

    def finish(self):
        self.is_awake.set()
        self.queue.close(list).result(60)


@pytest.fixture(autouse=True, scope="module")
def quick_retries():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delivery, "FIRST_RETRY_SECONDS", 0.0001)
        patch.setattr(delivery, "MAX_RETRY_SECONDS", 0.001)
        yield


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), max_size=30), st.lists(st.sampled_from([None, OSError, NoListener]), max_size=20))
def test_whatever_fails_events_arrive_once_in_order_and_every_item_is_counted(are_events, failures):
    receiver = Receiver(failures)
    for number, is_event in enumerate(are_events):
        receiver.queue.put(number, is_event, is_instant=number % 3 == 0)
    receiver.finish()
    assert receiver.got == sorted(set(receiver.got))
    assert set(receiver.got) >= {number for number, is_event in enumerate(are_events) if is_event}
    assert receiver.totals["delivered"] == len(receiver.got)
    assert receiver.totals.total() == len(are_events)
    assert not receiver.queue.losses()


def test_a_slow_receiver_gets_only_the_newest_state():
    receiver = Receiver()
    receiver.stall()
    for number in range(100):
        receiver.queue.put(number, is_event=False)
    receiver.finish()
    assert receiver.got == ["first", 99]
    assert receiver.totals == {"delivered": 2, "skipped_states": 99, "dropped_events": 0}


@pytest.mark.parametrize(("size", "kept"), [(1, delivery.MAX_EVENTS), (delivery.MAX_BYTES // 4, 4)])
def test_a_full_queue_drops_its_oldest_events_and_says_so_once(caplog, size, kept):
    receiver = Receiver()
    receiver.stall()
    for number in range(kept + 7):
        receiver.queue.put(number, True, size)
    receiver.finish()
    assert receiver.got == ["first", *range(7, kept + 7)]
    assert receiver.queue.losses() == "7 events could not be delivered. The receiver was too slow."
    assert caplog.text.count("its queue is full") == 1


def test_an_undeliverable_event_holds_up_no_other():
    receiver = Receiver([Undeliverable("it is too long.")])
    for name in "ab":
        receiver.queue.put(name, is_event=True)
    receiver.finish()
    assert receiver.got == ["b"]
    assert receiver.queue.losses() == "1 event could not be delivered. The last failure: it is too long."


def test_a_receiver_that_hangs_cannot_keep_a_run_from_ending(monkeypatch):
    monkeypatch.setattr(delivery, "LINGER_SECONDS", 0.05)
    receiver = Receiver()
    receiver.stall()
    receiver.queue.put("second", is_event=True)
    closed = receiver.queue.close(list)
    assert receiver.totals["dropped_events"] == 2
    receiver.is_awake.set()
    assert closed.result(60) == []


def test_queues_that_close_one_after_another_share_their_last_seconds(monkeypatch):
    monkeypatch.setattr(delivery, "LINGER_SECONDS", 3600)
    receiver = Receiver()
    receiver.stall()
    ended_at = time.monotonic()
    monkeypatch.setattr(delivery, "monotonic", lambda: time.monotonic() + 3600)
    receiver.queue.close(list, ended_at)
    assert receiver.totals["dropped_events"] == 1
    receiver.is_awake.set()


def test_an_event_that_comes_long_after_the_runs_end_still_gets_its_tries():
    receiver = Receiver([OSError] * 3)
    receiver.queue.put("late", is_event=True)
    receiver.queue.close(list, ended_at=time.monotonic() - 3600).result(60)
    assert receiver.got == ["late"]


def test_an_instant_item_skips_the_queues_thread_once_a_delivery_has_worked():
    receiver = Receiver()
    receiver.queue.put("a", False, is_instant=True)
    wait_for(lambda: receiver.totals["delivered"])
    receiver.queue.submit(list).result(60)
    receiver.queue.put("b", False, is_instant=True)
    assert [thread is threading.current_thread() for thread in receiver.threads] == [False, True]
    receiver.finish()
