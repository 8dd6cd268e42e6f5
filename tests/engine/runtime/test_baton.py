import threading

from engine.runtime.baton import Baton


def test_a_stuck_holder_loses_the_baton_and_cannot_give_up_anothers_turn():
    baton, has_it, may_go_on = Baton(), threading.Event(), threading.Event()

    def stick():
        with baton:
            has_it.set()
            may_go_on.wait()

    (stuck := threading.Thread(target=stick)).start()
    has_it.wait()
    with baton:
        may_go_on.set()
        stuck.join()
        assert baton._held.locked()
    assert not baton._held.locked()
