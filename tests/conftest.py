import contextlib
import os
import shutil
import subprocess
import sys

import pytest

# For tests that import these libraries themselves, before `nodes.vision.inference` has.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.pop("ENGINE_DETECTOR", None)
# Tests run side by side, so a library's helper threads would only spin.
os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Or every process would compile every test again.
sys.dont_write_bytecode = False

from engine.kit import variables  # noqa: E402
from tests import load, warm  # noqa: E402  (it imports NumPy)


@pytest.fixture(autouse=True)
def forget_hidden_values():
    """Or what one test took from the environment would be hidden in the next one's messages."""
    variables._references_by_value.clear()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "install Debian's chromium"
    flags = ["--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=flags) as opened:
        yield opened


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run here is marked `system`; a skip would hide it."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr}"
    return report


def pytest_addoption(parser):
    about = "Run N busy processes for each core beside the tests, and start every process with a fresh interpreter."
    parser.addoption("--load", type=int, default=0, metavar="N", help=about)


def pytest_configure(config):
    if config.option.load:
        if not hasattr(config, "workerinput"):
            stack = contextlib.ExitStack()
            stack.enter_context(load.busy_cores(config.option.load))
            config.add_cleanup(stack.close)
    elif sys.platform == "linux" and warm.ADDRESS not in os.environ and config.option.markexpr == "not system":
        stack = contextlib.ExitStack()
        stack.enter_context(warm.server())
        config.add_cleanup(stack.close)
        if config.option.numprocesses:  # Or on a new machine, each would compile the same loops beside it.
            warm.WarmPopen([*warm.PYTHON, "-c", "pass"]).wait()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    is_cold = warm.ADDRESS not in os.environ or item.get_closest_marker("cold")
    subprocess.Popen = warm.ColdPopen if is_cold else warm.WarmPopen
