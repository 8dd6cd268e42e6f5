import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.pipelines import wait_for
from tests.screen import virtual_screen

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def screen():
    with virtual_screen() as screen:
        yield screen


class Player:
    def __init__(self, process, log, window):
        self.process = process
        self.log = log
        self.window = window

    def frames(self):
        return len(self.log.read_text().splitlines())

    def wait_for_frames(self, more):
        goal = self.frames() + more
        wait_for(lambda: self.frames() >= goal)

    def ending(self):
        assert self.process.wait(30) == 0
        assert self.process.stderr.read() == b""
        return self.log.read_text().splitlines()[-1]


@pytest.fixture
def play(screen, tmp_path):
    @contextmanager
    def start(**options):
        command = [sys.executable, Path(__file__).with_name("player.py"), json.dumps(options)]
        log = tmp_path / "log"
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with log.open("w") as out, subprocess.Popen(command, env=screen.env, stdout=out, **pipes) as process:
            try:
                wait_for(log.read_text)
                yield Player(process, log, screen.window())
            finally:
                process.kill()

    return start


@pytest.mark.parametrize("key", ["q", "Escape"])
def test_shows_a_fitted_picture_until_a_key_quits(screen, play, key):
    with play(max_width=400, slow=1000) as player:
        wait_for(lambda: screen.picture(player.window).shape == (150, 400, 3))
        wait_for(lambda: screen.picture(player.window)[75, 200].tolist() == [0, 100, 200])
        assert player.frames() == 1
        screen.press(player.window, key)
        assert player.ending() == "asked to stop"


def test_closing_the_window_quits(screen, play):
    with play() as player:
        screen.close(player.window)
        assert player.ending() == "asked to stop"


def test_pause_holds_the_pipeline_until_resumed_or_stopped(screen, play):
    with play() as player:
        screen.press(player.window, "space")
        screen.window("paused")
        held = player.frames()
        time.sleep(0.3)
        assert player.frames() <= held + 1
        screen.press(player.window, "space")
        player.wait_for_frames(3)
        screen.press(player.window, "space")
        screen.window("paused")
        player.process.stdin.close()
        assert player.ending() == "was stopped"


def test_live_pause_freezes_only_the_picture(screen, play):
    with play(live=True, slow=1000) as player:
        screen.press(player.window, "space")
        screen.window("paused")
        player.wait_for_frames(2)
        frozen = screen.picture(player.window)
        player.wait_for_frames(5)
        assert (screen.picture(player.window) == frozen).all()
        screen.press(player.window, "space")
        wait_for(lambda: (screen.picture(player.window) != frozen).any())
