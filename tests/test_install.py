"""The package as users install it, away from the checkout."""

import os
import subprocess
import sys
import venv

import pytest

from tests.pipelines import ROOT, table


@pytest.mark.system
def test_the_wheel_runs_from_a_read_only_folder(tmp_path):
    pip, environment = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "environment"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    venv.create(environment)
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", *tmp_path.glob("*.whl")]
    subprocess.run([*pip, "--python", environment / "bin" / "python", *install], check=True)
    # A mount, because file modes do not stop root.
    script = 'mount --bind -o ro "$0" "$0" && exec "$0/bin/engine" run basketball --headless -o out --set source.end=1'
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, environment],
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    assert "Compiling" in done.stderr
    assert list((tmp_path / "cache").rglob("*.nbi"))
    assert table(tmp_path / "out" / "track.csv")[-1]["state"] == "tracking"
    for shipped in ("engine/console/static/*.html", "nodes/degrade/recipes/*.yaml", "nodes/crop/**/*.npz"):
        assert list(environment.glob(f"lib/*/site-packages/{shipped}")), shipped
