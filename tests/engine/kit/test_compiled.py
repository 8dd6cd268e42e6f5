"""The cache of compiled loops, from one process to the next."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pipelines import PYTHON, ROOT

SOURCES = {
    "settings": """
from enum import IntEnum

import numpy as np

from engine.kit.compiled import kernel

GAIN = 2
WEIGHTS = np.full(2000, 3)
BOUNDS = (0, 10)
OFFSET = 100
STEP = 1000
UNUSED = 0

class Level(IntEnum):
    HIGH = 10000

@kernel
def base():
    return 100000
""",
    "inner": """
from engine.kit.compiled import kernel
from settings import OFFSET, STEP, base

@kernel
def shifted(x, step=STEP):
    return x + OFFSET + step + base()
""",
    "outer": """
import numpy as np

import settings
from inner import shifted
from engine.kit.compiled import fast_kernel
from settings import BOUNDS, WEIGHTS, Level

@fast_kernel
def total(x):
    def scaled(value):
        return value * settings.GAIN

    return shifted(scaled(x)) + np.int64(WEIGHTS[1000]) + BOUNDS[1] + Level.HIGH.value
""",
}
TOTAL = 111115


@pytest.fixture
def project(tmp_path):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    return tmp_path


def call(project, setup="", **variables):
    """The kernel's result in a new process, and whether it came from the cache."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    program = f"import sys; sys.dont_write_bytecode = True\n{setup}\nfrom outer import total\n"
    program += "print(total(1), len(total.stats.cache_hits))"
    environment = inherited | {"PYTHONPATH": f"{project}{os.pathsep}{ROOT}"} | variables
    result, hits = subprocess.check_output([*PYTHON, "-c", program], cwd=project, env=environment).split()
    return int(result), bool(int(hits))


def edit(project, old, new):
    settings = project / "settings.py"
    settings.write_text(settings.read_text().replace(old, new))


def test_the_cache_serves_until_something_compiled_in_changes_in_another_file(project):
    assert call(project) == (TOTAL, False)
    edit(project, "UNUSED = 0", "UNUSED = 1")
    assert call(project) == (TOTAL, True)
    expected = TOTAL
    for old, new, rise in [
        ("GAIN = 2", "GAIN = 3", 1),
        ("full(2000, 3)", "full(2000, 3); WEIGHTS[1000] = 5", 2),
        ("(0, 10)", "(0, 20)", 10),
        ("OFFSET = 100", "OFFSET = 200", 100),
        ("STEP = 1000", "STEP = 2000", 1000),
        ("HIGH = 10000", "HIGH = 20000", 10000),
        ("return 100000", "return 200000", 100000),
    ]:
        edit(project, old, new)
        expected += rise
        assert call(project) == (expected, False), new


@pytest.mark.parametrize("home", [os.devnull, "~"], ids=["unwritable", "unknown"])
def test_with_nowhere_of_its_own_to_write_it_runs_uncached(project, home):
    (project / "__pycache__").touch()  # File modes would not stop root.
    assert call(project, HOME=home, TMPDIR=str(project)) == (TOTAL, False)
    assert not list(project.rglob("*.nbi"))


def test_a_named_folder_caches_a_read_only_install(project):
    (project / "__pycache__").touch()
    assert [call(project, HOME=os.devnull, NUMBA_CACHE_DIR="cache")[1] for _ in range(2)] == [False, True]


def test_a_cache_that_cannot_be_saved_fails_nothing(project):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert call(project, no_room) == (TOTAL, False)
    assert call(project) == (TOTAL, False)


def test_a_kernels_results_do_not_depend_on_what_was_compiled_before_it(tmp_path):
    program = """
import sys, zlib
import numpy as np
from nodes.track.ball.cues.roundness import add_roundness
from nodes.track.ball.motion import COLUMNS, predict
from nodes.track.settings.ball import BallMotion
from nodes.vision.similarity import IDENTITY
if sys.argv[1] == "after":
    predict(np.ones((1, COLUMNS)), np.ones((1, 3)), 0.1, 1.0, IDENTITY, BallMotion())
random = np.random.default_rng(0)
scores = np.zeros(999)
add_roundness(scores, random.uniform(5, 60, (999, 3)), random.integers(0, 256, (99, 99, 3), np.uint8), 36.0)
print(zlib.crc32(scores))
"""
    sums = [
        subprocess.check_output(
            [sys.executable, "-c", program, order], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / order)}
        )
        for order in ("first", "after")
    ]
    assert sums[0] == sums[1]


def test_a_cache_that_is_cut_short_or_names_a_class_that_is_gone_is_made_again(tmp_path):
    program = """
from typing import NamedTuple
from engine.kit.compiled import kernel

class Tuning(NamedTuple):
    gain: float

@kernel
def doubled(tuning):
    return 2 * tuning.gain

print(doubled(Tuning(4.0)))
"""

    def run(source):
        (tmp_path / "program.py").write_text(source)
        return subprocess.check_output([*PYTHON, tmp_path / "program.py"], cwd=ROOT, text=True)

    assert run(program) == run(program.replace("Tuning", "Settings")) == "8.0\n"
    [index] = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert run(program) == "8.0\n"


WARMED = """
from engine.kit.compiled import kernel

@kernel
def double(number):
    return 2 * number

def warm_up():
    double(1)
"""

OPENING = """
import pathlib, time, psutil
from engine.kit import precompile
precompile.cores = lambda: 2
with precompile.expecting(["later"]):
    from outer import total
    total(1)
    deadline = time.monotonic() + 120
    while not list(pathlib.Path().glob("__pycache__/later.*.nbc")) and time.monotonic() < deadline:
        time.sleep(0.05)
import later
later.warm_up()
assert len(later.double.stats.cache_hits) == 1
assert not psutil.Process().children()
"""


@pytest.mark.cold
def test_a_helper_compiles_the_later_modules_and_is_gone_afterwards(project):
    (project / "later.py").write_text(WARMED)
    assert not call(project, OPENING)[1]


@pytest.mark.cold
def test_processes_that_start_together_compile_a_kernel_once(project):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(call, [project] * 3))
    assert sorted(is_cached for _, is_cached in results) == [False, True, True]
    assert len({value for value, _ in results}) == 1


FAILING = """
import contextlib, pathlib, filelock, numba
from outer import total
with contextlib.suppress(numba.TypingError):
    total("text")
(lock,) = pathlib.Path("__pycache__").glob("outer.*.lock")
with filelock.FileLock(lock, timeout=0):
    pass
"""


def test_a_kernel_that_fails_to_compile_leaves_its_lock_free(project):
    assert call(project, FAILING) == (TOTAL, False)
