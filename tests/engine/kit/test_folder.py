"""The one guard of every command's results: nothing is lost that the command did not make."""

import errno
import os
import subprocess

import cv2
import numpy as np
import pytest

from engine import Refused
from engine.kit.files import check_output_file, replacing
from engine.kit.folder import OutputFolder
from tests.pipelines import engine, logged, probe, run, running, snapshot, wait_for, write


@pytest.fixture
def out(tmp_path):
    with OutputFolder(tmp_path / "out") as folder:
        folder.write("table.csv", b"1,2")
        folder.write("masks/0.png", b"mask")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    return tmp_path / "out"


def visible(folder):
    return {name: content for name, content in snapshot(folder).items() if content and name[0] != "."}


@pytest.mark.parametrize("clears", [False, True])
def test_earlier_results_go_only_as_far_as_they_are_replaced(out, clears):
    for _ in range(2):
        with OutputFolder(out, overwrite=True) as folder:
            if clears:
                folder.clear()
            folder.write("table.csv", b"3,4")
        assert visible(out) == {"table.csv": b"3,4", "notes.txt": b"mine"} | (
            {} if clears else {"masks/0.png": b"mask"}
        )
    assert [name for name in snapshot(out) if name[0] == "."] == [".files"]


@pytest.mark.parametrize("clears", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", "./masks/../notes.txt", "table.csv", "link", "..", "../x", "away/x"])
def test_a_users_file_an_edited_result_and_the_outside_are_refused_with_no_change(out, tmp_path, clears, name):
    (out / "table.csv").write_bytes(b"1,3")
    (out / "link").symlink_to(tmp_path / "missing")
    (tmp_path / "elsewhere").mkdir()
    (out / "away").symlink_to(tmp_path / "elsewhere")
    before = snapshot(tmp_path)
    with pytest.raises(Refused, match=r"never replaced|outside"), OutputFolder(out, overwrite=True) as folder:
        if clears:
            folder.clear()
        folder.write("masks/0.png", b"another")
        folder.write("new/deep/file", b"new")
        folder.write(name, b"lost")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("read", ["out/table.csv", "out/masks", "alias"])
def test_an_earlier_result_that_is_an_input_stays(out, tmp_path, read):
    (tmp_path / "alias").symlink_to(out / "table.csv")
    before = snapshot(out)
    with pytest.raises(Refused, match="this run's input"), OutputFolder(out, True, [tmp_path / read]) as folder:
        folder.clear()
    assert snapshot(out) == before


def test_a_failure_keeps_the_earlier_results_until_a_run_succeeds(out, caplog):
    for attempt in (b"half", b"less"):
        with pytest.raises(OSError), OutputFolder(out, overwrite=True) as folder:
            folder.clear()
            folder.write("table.csv", attempt)
            raise OSError(errno.ENOSPC, "full")
    assert [(out / place / "table.csv").read_bytes() for place in (".replaced/1", ".replaced/2", ".")] == [
        b"1,2",
        b"half",
        b"less",
    ]
    assert ".replaced" in caplog.text
    with OutputFolder(out, overwrite=True) as folder:
        folder.write("table.csv", b"whole")
    assert [path.name for path in (out / ".replaced").rglob("*.*") if path.name != ".files"] == ["0.png"]
    with OutputFolder(out, overwrite=True) as folder:
        folder.clear()
        folder.write("table.csv", b"whole")
    assert not (out / ".replaced").exists()


def test_the_first_releases_ledger_is_read(tmp_path):
    (tmp_path / ".files").write_text("summary.json\ntrack.csv\n../victim\n")
    (tmp_path / "track.csv").write_text("old")
    with OutputFolder(tmp_path, overwrite=True) as folder:
        assert list(folder.earlier) == ["track.csv"]


def test_a_draft_that_fails_leaves_the_file_as_it_was(out):
    before = snapshot(out)
    with pytest.raises(OSError), replacing(out / "notes.txt") as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "full")
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("notes.txt", "--overwrite"),
        (".", "a folder"),
        ("no/new", "missing"),
        ("twin", "an input"),
        (os.devnull, "device"),
    ],
)
def test_a_named_file_is_refused_with_its_own_cause(out, name, reason):
    (out / "twin").hardlink_to(out / "table.csv")
    with pytest.raises(Refused, match=reason):
        check_output_file(out / name, name != "notes.txt", [out / "table.csv"])


@pytest.mark.parametrize(
    "arguments",
    [
        "run pipeline.yaml -o . --set log.file=mine.csv",
        "run pipeline.yaml -o . --set log.file=mine.csv --set last.fail_in=open",
        "run pipeline.yaml -o . --set log.file=photo.png -i photo.png",
        "run pipeline.yaml -o new --trace photo.png -i photo.png",
        "run pipeline.yaml -o new --trace mine.csv",
        "run pipeline.yaml -o new --trace new/log.jsonl",
        "run pipeline.yaml -o labels",
        "crop photo.png -o labels",
        "segment photo.png --box 2,2,9,9 -o photo.png",
        "cluster points.png --points -k 1 -o points.png",
        "degrade run photo.png -o labels",
        "degrade run points.png -o labels",
    ],
)
def test_no_command_replaces_an_input_or_a_users_file(tmp_path, arguments):
    write(tmp_path, source=probe("Count"), log=probe("Log", "source", "far"), last=probe("Pass", "log"))
    cv2.imwrite(tmp_path / "photo.png", np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))
    (tmp_path / "labels").mkdir()
    for name in ("mine.csv", "points.png", "labels/crops.csv", "labels/summary.json", "labels/manifest.jsonl"):
        (tmp_path / name).write_text("1,2\n3,4\n")
    before = snapshot(tmp_path)
    done = engine(*arguments.split(), "--overwrite", cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert snapshot(tmp_path) == before


def test_a_second_run_into_one_folder_is_refused(tmp_path):
    config = write(tmp_path, source=probe("Camera", count=10**6), log=probe("Log", "source"))
    out = tmp_path / "out"
    with running(config, out) as first:
        wait_for(lambda: logged(out))
        second = run(config, out, "--overwrite")
        first.terminate()
        assert first.wait(30) == 0
    assert (second.returncode, "another run is writing" in second.stderr) == (2, True)
    assert logged(out)[0] == 0


@pytest.mark.system
def test_a_full_disk_leaves_no_empty_file_and_costs_no_earlier_one(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", tmp_path], check=True)
    try:
        (tmp_path / "track.yaml").write_text("mine")
        with pytest.raises(OSError):
            (tmp_path / "ballast").write_bytes(bytes(1 << 20))
        before = visible(tmp_path)
        for arguments in ("keys keys", "init basketball", "init track --overwrite"):
            done = engine(*arguments.split(), cwd=tmp_path)
            assert done.returncode and "Traceback" not in done.stderr
        assert {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    finally:
        subprocess.run(["umount", tmp_path], check=True)
