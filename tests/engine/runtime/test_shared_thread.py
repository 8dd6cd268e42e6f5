import asyncio
import threading
import time

from engine.runtime.shared_thread import SharedMailbox, SharedThread


async def echo(mailbox, seen, done, timeout=None):
    while (mail := await mailbox.get(timeout)) != "end":
        seen.append((mail() if callable(mail) else mail, threading.current_thread()))
    done.set()


def started(thread, timeout=None):
    mailbox = SharedMailbox(thread)
    seen = []
    done = threading.Event()
    mailbox.start(echo(mailbox, seen, done, timeout))
    return mailbox, seen, done


async def test_stages_take_their_mail_in_order_on_one_thread_which_ends_with_them():
    thread = SharedThread()
    stages = [started(thread) for _ in range(3)]
    senders = [threading.Thread(target=list, args=[map(box.put, [*range(2000), "end"])]) for box, _, _ in stages]
    for sender in senders:
        sender.start()
    assert all(done.wait(10) for _, _, done in stages)
    assert [[mail for mail, _ in seen] for _, seen, _ in stages] == [list(range(2000))] * 3
    (runner,) = {runner for _, seen, _ in stages for _, runner in seen}
    runner.join(10)
    assert not runner.is_alive()


async def test_a_timeout_comes_while_a_neighbour_is_busy():
    thread = SharedThread()
    waiting, timeouts, _ = started(thread, 0.01)
    busy, _, _ = started(thread)
    async with asyncio.timeout(10):
        while len(timeouts) < 3:
            busy.put(1)
            await asyncio.sleep(0.001)
    assert {mail for mail, _ in timeouts} == {None}
    waiting.put("end")
    busy.put("end")


async def test_a_stage_knows_how_long_a_neighbour_has_held_it_up():
    thread = SharedThread()
    entered = threading.Event()
    release = threading.Event()
    stuck, _, _ = started(thread)
    other, _, done = started(thread)
    stuck.put(lambda: (entered.set(), release.wait(10)))
    assert entered.wait(10)
    time.sleep(0.05)
    assert other.seconds_blocked() >= 0.05 and stuck.seconds_blocked() == 0
    release.set()
    stuck.put("end")
    other.put("end")
    assert done.wait(10)
