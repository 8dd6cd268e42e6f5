"""Which files of a folder are its clips."""

from pathlib import Path

from nodes.video.node import Video


def inputs_among(folder, *names):
    for name in names:
        (folder / name).touch()
    return [Path(uri).name for uri in Video.inputs_in(str(folder))]


def test_clips_are_known_by_their_ending_in_any_letter_case(tmp_path, caplog):
    clips = ["a.mp4", "b.TS", "c.mxf", "d.H264", "e.ogv", "f.hevc", "g.VOB"]
    assert inputs_among(tmp_path, *clips, ".DS_Store", "._a.mp4") == clips
    assert caplog.text == ""


def test_whatever_is_passed_over_is_named(tmp_path, caplog):
    (tmp_path / "monday").mkdir()
    others = ["take.xyz", "bare", ".hidden.mp4", "cover.jpg"]
    labels = [f"{number}.txt" for number in range(50)]
    assert inputs_among(tmp_path, "a.mp4", *others, *labels) == ["a.mp4"]
    for name in *others, "monday/", "4.txt and 45 more":
        assert name in caplog.text


def test_a_stray_clip_in_a_sequence_of_images_is_named(tmp_path, caplog):
    assert inputs_among(tmp_path, "stray.ts", *(f"{number}.jpg" for number in range(10))) == []
    assert "Only the images" in caplog.text
    assert "stray.ts" in caplog.text
