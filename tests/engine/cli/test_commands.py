import os
import pty
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.pipelines import ENGINE, PROBES, ROOT, engine, probe, write


def test_init_copies_a_pipeline_that_checks_and_overwrites_only_if_asked(tmp_path):
    assert engine("init", "basketball", cwd=tmp_path).returncode == 0
    assert "is sound" in engine("check", "basketball.yaml", cwd=tmp_path).stdout
    assert engine("graph", "basketball.yaml", cwd=tmp_path).stdout.startswith("flowchart LR")
    (tmp_path / "basketball.yaml").write_text("edited")
    again = engine("init", "basketball", cwd=tmp_path)
    assert (again.returncode, "--overwrite" in again.stderr) == (2, True)
    assert (tmp_path / "basketball.yaml").read_text() == "edited"
    assert engine("init", "basketball", "--overwrite", cwd=tmp_path).returncode == 0
    assert "nodes:" in (tmp_path / "basketball.yaml").read_text()


def test_nodes_describes_a_users_node():
    shown = engine("nodes", f"{PROBES}:Count").stdout
    assert "Frames filled with their own number." in shown
    assert "How many frames." in shown


def test_the_node_reference_is_current():
    assert engine("nodes", "--markdown").stdout == (ROOT / "docs" / "nodes.md").read_text("utf-8"), "run: make docs"


@pytest.mark.cold
def test_a_node_type_arrives_by_entry_point(tmp_path):
    info = tmp_path / "plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[engine.nodes]\ncounter = tests.probes:Count\n")
    config = write(tmp_path, source={"type": "counter", "process": "far"})
    done = engine("run", config, cwd=tmp_path, env=os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"})
    assert "Done: 20 frames" in done.stdout
    assert len(list((tmp_path / "runs").glob("2*/summary.json"))) == 1


def test_checking_a_pipeline_loads_no_heavy_library():
    code = (
        "import sys; from engine import Pipeline; from engine.graph.registry import shipped_pipelines\n"
        "for name in shipped_pipelines(): Pipeline.load(name).plan()\n"
        "print(sorted({'numba', 'av', 'scipy', 'onnxruntime', 'cv2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.cold
def test_a_terminal_shows_progress(tmp_path):
    config = write(tmp_path, source=probe("Count"), slow=probe("Pass", "source", seconds=0.05))
    screen, terminal = pty.openpty()
    command = [ENGINE, "run", config, "-o", tmp_path / "out"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}, timeout=60)
    assert b" fps" in os.read(screen, 65536)


def test_keys_are_private_and_never_replaced(tmp_path):
    assert engine("keys", tmp_path / "keys", "camera", "server").returncode == 0
    made = {path.name: path.read_bytes() for path in (tmp_path / "keys").iterdir()}
    assert set(made) == {"camera.key", "camera.key_secret", "server.key", "server.key_secret"}
    assert (tmp_path / "keys" / "camera.key_secret").stat().st_mode & 0o777 == 0o600
    assert engine("keys", tmp_path / "keys", "robot", "camera").returncode == 2
    assert made == {path.name: path.read_bytes() for path in (tmp_path / "keys").iterdir()}


@pytest.mark.parametrize("command", ["run", "check", "graph"])
def test_the_pipeline_commands_take_names_and_inputs_alike(tmp_path, command):
    for name in "a.png", "b.png":
        cv2.imwrite(tmp_path / name, np.zeros((32, 32, 3), np.uint8))
    done = engine(command, "Track", "a.png", "b.png", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert {"run": "b.png", "check": "each of 2 inputs", "graph": "flowchart"}[command] in done.stdout
    stray = engine(command, "track", "--set", "tracker.size=64", "tracker.coast=1", cwd=tmp_path)
    assert (stray.returncode, "'tracker.coast=1' is no option" in stray.stderr) == (2, True)


def test_a_port_with_no_console_is_refused(tmp_path):
    assert "Add --web" in engine("run", "basketball", "--port", "8700", cwd=tmp_path).stderr
