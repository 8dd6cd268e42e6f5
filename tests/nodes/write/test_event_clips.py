import cv2
import numpy as np
import pytest

from engine import EngineError, Frame
from engine.testing import Harness
from nodes.messages import Event, Track
from nodes.write.event_clips import EventClips
from nodes.write.formats import clip_recorder
from tests.nodes.video import media

RATE = 30


def event(number, place="door"):
    return Event(number, number / RATE, place, "enter", 7, "person")


def save(folder, moments, count, image=media.numbered, place="door", live=False, restarted=False, **params):
    harness = Harness(EventClips, folder=folder, live=live, restarted=restarted, **params)
    harness.node.folder = "events"  # The harness takes that name for its own.
    with harness:
        for number in range(count):
            frame = Frame(image(number), number, number / RATE, 1_700_000_000 + 100 * restarted + number / RATE)
            tracks = (Track(number, frame.time, "tracking", 10, 10, 20, 20, id=7),)
            harness.step(frame=frame, events=(event(number, place),) * moments.count(number), tracks=tracks)
    return sorted((folder / "events").glob("*"))


def clips_in(files):
    """The numbers of each clip's frames."""
    return [list(map(media.number_in, media.read(file)[1])) for file in files if file.suffix == ".mp4"]


def noise(number):
    return np.random.default_rng(number).integers(0, 256, (64, 64, 3), np.uint8)


def test_a_clip_covers_the_seconds_around_its_event_and_overlapping_ones_merge(tmp_path):
    first, second = clips_in(save(tmp_path, [70, 110, 230], 250, before=1, after=0.5))
    assert first == list(range(30, 126))
    assert second == list(range(180, 246))


def test_a_clip_is_cut_by_the_start_and_the_end_of_the_run(tmp_path):
    assert clips_in(save(tmp_path, [3], 20)) == [list(range(20))]


@pytest.mark.parametrize("seed", range(4))
def test_every_event_is_covered_and_no_frame_is_saved_twice(tmp_path, seed):
    random = np.random.default_rng(seed)
    moments = random.integers(0, 240, 4).tolist()
    before, after = random.integers(0, 25, 2).tolist()
    clips = clips_in(save(tmp_path, moments, 240, before=before / RATE, after=after / RATE))
    saved = [number for clip in clips for number in clip]
    assert saved == sorted(set(saved))
    for moment in moments:
        assert any({*range(max(moment - before, 0), min(moment + after + 1, 240))} <= {*clip} for clip in clips)


def test_each_event_has_a_snapshot_that_marks_its_object(tmp_path):
    files = save(tmp_path, [5, 5], 6, image=lambda _: np.zeros((64, 64, 3), np.uint8))
    snapshots = [file for file in files if file.suffix == ".jpg"]
    assert {file.stem for file in snapshots} == {"00000005-door-enter-7", "00000005-door-enter-7-2"}
    image = cv2.imread(snapshots[0])
    assert image[10, 20].max() > 150 > 30 > image[50, 50].max()


@pytest.mark.parametrize("place", ["../../up", "a\\b:c", "\u5165\u53e3" * 200, "\0"])
def test_a_places_name_cannot_lead_out_of_the_folder(tmp_path, place):
    files = save(tmp_path, [0], 1, place=place)
    assert sorted(file.suffix for file in files) == [".jpg", ".mp4"]


def test_a_folder_outside_the_results_is_refused(tmp_path):
    harness = Harness(EventClips, folder=tmp_path)
    harness.node.folder = "../events"
    with pytest.raises(EngineError, match="outside the output folder"):
        harness.open()


def test_the_buffer_is_bounded_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(clip_recorder, "MAX_BUFFER_BYTES", 150_000)
    clip = next(file for file in save(tmp_path, [299], 300, image=noise, before=300) if file.suffix == ".mp4")
    assert 50_000 < clip.stat().st_size < 160_000


def test_keep_covers_the_files_from_before_a_restart(tmp_path):
    for restarted in False, True:
        files = save(tmp_path, [*range(0, 600, 40)], 600, noise, live=True, restarted=restarted, before=0, keep=1)
    assert 0.5e6 < sum(file.stat().st_size for file in files) < 1.15e6
