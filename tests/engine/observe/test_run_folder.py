import resource

import pytest

from engine.kit.errors import describe
from tests.pipelines import logged, probe, run, snapshot, write


def assert_refused(done, words):
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert words in done.stderr


def test_results_are_replaced_only_when_asked_and_only_by_a_run_that_starts(tmp_path):
    out = tmp_path / "out"
    config = write(
        tmp_path,
        source=probe("Count"),
        log=probe("Log", "source"),
        old=probe("Log", "source", file="a/b.jsonl"),
        last=probe("Pass", "log"),
    )
    assert run(config, out).returncode == 0
    (out / "notes.txt").write_text("mine")
    before = snapshot(out)
    assert_refused(run(config, out), "--overwrite")
    assert_refused(run(config, out, "--overwrite", "--set", "last.fail_in=open"), "'last' could not start")
    assert_refused(run(config, out, "--overwrite", "--set", "source.fail_at=0"), "the reel broke")
    assert_refused(run(config, out, "--overwrite", "-i", out / "log.jsonl"), "this run's input")
    assert snapshot(out) == before
    assert run(config, out, "--overwrite", "--skip", "old", "--set", "source.count=3").returncode == 0
    assert logged(out) == [0, 1, 2]
    assert {path.name for path in out.rglob("*") if path.is_file()} == {
        ".files",
        "log.jsonl",
        "notes.txt",
        "summary.json",
    }


@pytest.mark.parametrize(
    ("file", "words"), [("log.jsonl", "both write log.jsonl"), ("../x", "outside the output folder")]
)
def test_a_refused_run_leaves_no_folder(tmp_path, file, words):
    config = write(tmp_path, source=probe("Count"), log=probe("Log", "source"), again=probe("Log", "source", file=file))
    assert_refused(run(config, tmp_path / "new" / "out"), words)
    assert not (tmp_path / "new").exists()


def test_an_unwritable_folder_is_refused(tmp_path):
    config = write(tmp_path, source=probe("Count"))
    assert_refused(run(config, config), "is a file")
    assert_refused(run(config, config / "out"), "is a file")


def test_a_write_that_fails_part_way_ends_with_status_1(tmp_path):
    config = write(tmp_path, source=probe("Count", count=9999), log=probe("Log", "source"))
    done = run(config, tmp_path / "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    assert done.returncode == 1
    assert "'log' failed at frame" in done.stderr
    assert "Traceback" not in done.stderr
    assert describe(OSError(28, "No space left on device")).startswith("the disk is full")
