"""The package as users install it, away from the checkout. Python 3.11 and 3.14 must be on the PATH."""

import os
import subprocess
import sys

import numpy as np
import pytest

from nodes.video.demo import basketball
from tests.pipelines import ROOT, table

pytestmark = pytest.mark.system

UV = [sys.executable, "-m", "uv", "--quiet", "--no-python-downloads"]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
PLATFORMS = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc", "aarch64-manylinux_2_28", "x86_64-manylinux_2_28"]
SCENE = basketball()
FRAMES = 90


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """The start of the demo scene, as H.264."""
    path = tmp_path_factory.mktemp("clip") / "shot.mp4"
    raw = f"-f rawvideo -pix_fmt bgr24 -s {SCENE.size[0]}x{SCENE.size[1]} -r {SCENE.rate} -i -"
    command = f"ffmpeg -v error {raw} -c:v libx264 -preset veryfast -pix_fmt yuv420p"
    pixels = b"".join(SCENE.render(index).tobytes() for index in range(FRAMES))
    subprocess.run([*command.split(), path], input=pixels, check=True)
    return path


def new_environment(folder, python):
    subprocess.run([*UV, "venv", "--python", python, folder / "environment"], check=True)
    return folder / "environment"


def track(environment, clip, home):
    """Runs the read-only install on the clip, checks the track against the truth, and returns the messages."""
    # A mount, because file modes do not stop root.
    script = 'mount --bind -o ro "$0" "$0" && exec "$0/bin/engine" run basketball --headless -o out -i "$1"'
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, environment, clip],
        cwd=environment.parent,
        env={"PATH": os.environ["PATH"], "HOME": home, "COLUMNS": "200"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    rows = table(environment.parent / "out" / "track.csv")
    assert [int(row["frame"]) for row in rows] == list(range(FRAMES))
    right = []
    for index, row in enumerate(rows):
        box, visible = SCENE.truth(index)[0]
        if visible > 0.95:
            found = [float(row[key] or "inf") for key in "xywh"]
            right.append(np.allclose(found, tuple(box), atol=tuple(box)[2] / 3))
    assert np.mean(right) > 0.95
    return done.stderr


def installed(environment, pattern):
    return list(environment.glob(f"lib/*/site-packages/{pattern}"))


def test_the_newest_python_and_libraries_track_and_cache_in_the_home(tmp_path, clip):
    environment = new_environment(tmp_path, PYTHONS[-1])
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--python", environment, "install", ROOT], check=True)
    assert not installed(environment, "av-18.*")
    assert "this happens once" in track(environment, clip, home=tmp_path / "home")
    assert list((tmp_path / "home").rglob("*.nbi"))
    for shipped in ("engine/console/static/*.html", "nodes/degrade/recipes/*.yaml", "nodes/crop/**/*.npz"):
        assert installed(environment, shipped), shipped


def test_the_oldest_python_and_libraries_track_with_no_writable_home(tmp_path, clip):
    environment = new_environment(tmp_path, PYTHONS[0])
    subprocess.run([*UV, "pip", "install", "--python", environment, "--resolution", "lowest-direct", ROOT], check=True)
    assert installed(environment, "numpy-2.0.0.*")
    assert "set NUMBA_CACHE_DIR" in track(environment, clip, home=environment)
    assert "degrade" in subprocess.check_output([environment / "bin" / "engine", "--help"], text=True)


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_pin_has_a_wheel(platform, python):
    system = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    subprocess.run(
        [*UV, "pip", "compile", *system, "--all-extras", "--constraints", "constraints.txt", "pyproject.toml"],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        check=True,
    )
