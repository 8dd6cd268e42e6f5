import queue
import threading

import pytest

from engine.runtime.baton import Baton
from engine.runtime.mailbox import BatonMailbox


def test_a_stuck_holder_loses_the_baton_and_cannot_give_up_anothers_turn():
    baton = Baton()
    has_it = threading.Event()
    may_go_on = threading.Event()

    def stick():
        with baton:
            has_it.set()
            may_go_on.wait()

    stuck = threading.Thread(target=stick)
    stuck.start()
    has_it.wait()
    with baton:
        may_go_on.set()
        stuck.join()
        assert baton._held.locked()
    assert not baton._held.locked()


async def test_stages_take_turns_only_while_that_is_needed(monkeypatch):
    monkeypatch.setattr("engine.runtime.baton._LONGEST_TURN", 60)
    is_needed = threading.Event()
    may_go_on = threading.Event()
    is_needed.set()
    baton = Baton(is_needed.is_set)
    began = queue.SimpleQueue()

    async def stage(mailbox):
        while (mail := await mailbox.get()) != "end":
            began.put(mail)
            may_go_on.wait(10)

    mailboxes = [BatonMailbox(name, baton) for name in "ab"]
    for mailbox in mailboxes:
        mailbox.start(stage(mailbox))
    mailboxes[0].put("first")
    assert began.get(timeout=10) == "first"
    mailboxes[1].put("second")
    with pytest.raises(queue.Empty):
        began.get(timeout=0.05)
    is_needed.clear()
    assert began.get(timeout=5) == "second"
    may_go_on.set()
    for mailbox in mailboxes:
        mailbox.put("end")
