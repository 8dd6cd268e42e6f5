import shutil

import pytest

from engine import Pipeline, Refused
from engine.cli.inputs import expand, named_inputs
from engine.cli.options import planned
from engine.graph.inputs import MAX_INPUTS, names_for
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
    config = write(tmp_path, **nodes)
    clips = tmp_path / "clips"
    assert run(config, clips, "--set", "source.end=0.1", "--set", "camera.scale=0.1").returncode == 0
    shutil.copy(clips / "annotated.mp4", clips / "other.mp4")
    for name, inputs in (("folder", [clips]), ("glob", clips.glob("*.mp4"))):
        assert run(config, tmp_path / name, "-i", *inputs).returncode == 0
        assert [summary(tmp_path / name / clip)["frames"] for clip in ("annotated", "other")] == [3, 3]


def test_a_pattern_or_folder_may_come_from_the_environment(tmp_path, monkeypatch):
    touch(tmp_path, "a.mp4", "b.mp4")
    monkeypatch.setenv("CLIPS", str(tmp_path))
    for text in ("${CLIPS}", "${CLIPS}/*.mp4"):
        assert list(named_inputs([text], Pipeline.load("basketball"))) == ["a", "b"]


def test_a_cameras_name_depends_on_neither_its_password_nor_the_other_inputs():
    uris = ["rtsp://nvr:554/a", "rtsp://nvr:554/b", "rtsp://nvr:554/b?channel=2", "rtsp://nvr:554/b?channel=3"]
    names = names_for(uris)
    assert len(set(names)) == 4
    assert [names_for([uri.replace("//", "//me:new@")])[0] for uri in uris] == names
    assert names_for(["rtsp://nvr:554/b?channel=2&jwt=new"]) == [names[2]]
    tokens = ["http://one@nvr/a", "http://two@nvr/a"]
    assert names_for(tokens) == names_for(tokens[::-1])[::-1]


def test_listed_inputs_whose_names_would_be_alike_are_numbered(tmp_path):
    uris = ["a.b.mp4", "a.b.mov", "a_b.mp4", {"name": "a-b-2", "uri": "c.mp4"}, "x" * 70, "x" * 70]
    config = write(tmp_path, top={"inputs": uris}, source={"type": "video"})
    assert Pipeline.load(config).inputs == ["a-b", "a-b-3", "a_b-4", "a-b-2", "x" * 60, "x" * 60 + "-2"]


def test_inputs_of_one_name_are_numbered_in_linear_time():
    """In quadratic time this would not end."""
    assert names_for(["shot.mp4"] * 50_000)[-1] == "shot-50000"


def test_too_many_inputs_are_refused(tmp_path):
    with pytest.raises(Refused, match="-i: a command takes up to 10,000 inputs"):
        planned("basketball", ["shot.mp4"] * (MAX_INPUTS + 1), None, None)
    (tmp_path / "many.yaml").write_text("extends: basketball\ninputs:\n" + "- a\n" * (MAX_INPUTS + 1))
    with pytest.raises(Refused, match=r"many.yaml:2: a command takes up to 10,000 inputs"):
        Pipeline.load(tmp_path / "many.yaml")
