import shutil

import pytest

from engine import Pipeline, Refused
from engine.cli.inputs import expand
from tests.pipelines import run, summary, write


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


def test_folders_of_clips_and_patterns_stand_for_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, "clips/10.mp4", "clips/2.MOV", "clips/._2.MOV", "clips/team.jpg", "clips/notes.txt", "a[1].mp4")
    touch(tmp_path, "frames/whole.mp4", *(f"frames/{number}.png" for number in range(30)))
    pipeline = Pipeline.load("basketball")
    assert expand(["clips"], pipeline) == ["clips/2.MOV", "clips/10.mp4"]
    assert expand(["*/*.mp4"], pipeline) == ["clips/10.mp4", "frames/whole.mp4"]
    for itself in ("frames", "a[1].mp4", "http://camera/video?size=2", "0"):
        assert expand([itself], pipeline) == [itself]
    with pytest.raises(Refused, match="nothing matches"):
        expand(["*.avi"], pipeline)


def test_a_folder_and_a_shells_glob_give_a_run_for_each_clip(tmp_path):
    nodes = {"camera": {"type": "video"}, "annotated": {"type": "video_writer", "inputs": {"frame": "camera"}}}
    config, clips = write(tmp_path, **nodes), tmp_path / "clips"
    assert run(config, clips, "--set", "source.end=0.1", "--set", "camera.scale=0.1").returncode == 0
    shutil.copy(clips / "annotated.mp4", clips / "other.mp4")
    for name, inputs in (("folder", [clips]), ("glob", clips.glob("*.mp4"))):
        assert run(config, tmp_path / name, "-i", *inputs).returncode == 0
        assert [summary(tmp_path / name / clip)["frames"] for clip in ("annotated", "other")] == [3, 3]
