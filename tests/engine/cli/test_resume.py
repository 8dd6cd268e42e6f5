"""`--resume`: a service's starts share one folder."""

import pytest

from tests.pipelines import lines, probe, run, running, snapshot, table, wait_for, write


def service(folder, count=12, **params):
    nodes = {"source": probe("Camera", count=count, rate=30), "knocker": probe("Knocker", "source")}
    nodes["table"] = {"type": "csv_writer", "inputs": {"message": "knocker"}, "params": {"file": "a.csv", **params}}
    return write(folder, **nodes, log=probe("Log", "source"))


def resume(config, out):
    done = run(config, out, "--resume")
    assert done.returncode == 0, done.stderr


def test_tables_go_on_and_a_users_own_file_stays(tmp_path):
    out = tmp_path / "out"
    resume(service(tmp_path), out)
    first = table(out / "a.csv")
    (out / "notes.txt").write_text("mine")
    resume(service(tmp_path), out)
    both = table(out / "a.csv")
    assert both[: len(first)] == first
    assert [row["number"] for row in both].count("0") == 2
    assert (out / "notes.txt").read_text() == "mine"
    assert not (out / ".replaced").exists()


def test_it_goes_on_after_a_kill(tmp_path):
    out = tmp_path / "out"
    with running(service(tmp_path, 10**6), out, "--resume"):
        wait_for(lambda: len(lines(out / "log.jsonl")) > 10)
    wait_for(lambda: run(service(tmp_path), out, "--resume").returncode == 0)
    assert [row["number"] for row in table(out / "a.csv")].count("0") == 2


def test_a_table_that_a_spreadsheet_saved_after_a_kill_is_never_written_to(tmp_path):
    out = tmp_path / "out"
    with running(service(tmp_path, 10**6), out, "--resume"):
        wait_for(lambda: len(lines(out / "log.jsonl")) > 10)
    saved = b"frame;time;number\r\n0;0,0;0"
    errors = []

    def has_got_the_folder():
        (out / "a.csv").write_bytes(saved)
        errors.append(run(service(tmp_path), out, "--resume").stderr)
        return "another run is writing" not in errors[-1]

    wait_for(has_got_the_folder)
    assert "a.csv is not from an earlier run" in errors[-1]
    assert (out / "a.csv").read_bytes() == saved


def test_keep_covers_the_files_of_every_start(tmp_path):
    out = tmp_path / "out"
    for _ in range(3):
        resume(service(tmp_path, 60, keep=0.001), out)
    files = sorted(out.glob("a-*.csv"))
    assert files[0].name != "a-0001.csv"
    assert 500 < sum(file.stat().st_size for file in files) < 1200


def test_a_table_that_was_edited_is_never_written_to(tmp_path):
    out = tmp_path / "out"
    resume(service(tmp_path), out)
    (out / "a.csv").write_text("edited")
    done = run(service(tmp_path), out, "--resume")
    assert "a.csv is not from an earlier run, or was changed since" in done.stderr
    assert (out / "a.csv").read_text() == "edited"


@pytest.mark.parametrize(("options", "message"), [(["--mode", "lossless"], "for live runs"), (["--overwrite"], "-o")])
def test_a_refusal_changes_nothing(tmp_path, options, message):
    out = tmp_path / "out"
    resume(service(tmp_path, 2), out)
    before = snapshot(out)
    done = run(service(tmp_path), out, "--resume", *options)
    assert (done.returncode, snapshot(out)) == (2, before)
    assert message in done.stderr
