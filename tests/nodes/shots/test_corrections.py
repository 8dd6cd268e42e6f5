"""The user's corrections, and a hoop that is marked in a later frame."""

import cv2
import pytest

from engine import Refused
from engine.kit.picture import Picture
from nodes.messages import Box
from nodes.shots.backdate import backdated
from nodes.shots.corrections import FILE, ShotIdentity, read_corrections, write_corrections
from nodes.shots.node import Shots
from nodes.video.demo import basketball
from tests.pipelines import run, table

RING = Box(659, 173, 77, 22)


@pytest.mark.parametrize(
    "text",
    [
        "shot,release_frame,found,outcome,by\n3,179,made,deleted,user\n",
        "Tuesday\r\n\r\nOutcome;Shot;Found;Release_Frame\r\nDeleted;3;Made;179\r\n;;;\r\n",
    ],
)
def test_a_table_is_read_as_a_spreadsheet_saves_it(tmp_path, text):
    (tmp_path / FILE).write_text(text)
    assert read_corrections(tmp_path) == {ShotIdentity(3, 179, "made"): "deleted"}


def test_an_unknown_outcome_is_refused_with_its_line(tmp_path):
    (tmp_path / FILE).write_text("shot,release_frame,found,outcome\n3,179,made,swish\n")
    with pytest.raises(Refused, match=":2: 'swish' is no outcome"):
        read_corrections(tmp_path)


def test_the_combined_table_follows_and_a_correction_of_another_shot_is_passed_over(tmp_path):
    options = "--set=source.start=9", "--set=source.scale=0.5", "--skip=annotated"
    assert run("basketball", tmp_path / "day", *options).returncode == 0
    node = Shots(file="shots.csv", report="report.html")
    for frame, outcome in (324, "missed"), (325, "made"):
        write_corrections(tmp_path / "day", {ShotIdentity(1, frame, "made"): "missed"})
        assert f"1 {outcome}" in node.combine({"day": tmp_path / "day"}, tmp_path.joinpath)
        assert [row["outcome"] for row in table(tmp_path / "shots.csv")] == [outcome]


def test_a_hoop_is_found_again_after_a_pan_and_not_where_it_is_out_of_view():
    first, later = (basketball().render(number) for number in (0, 330))
    found = backdated(RING, Picture(later[:600, :1000].copy()), Picture(first[40:640, 120:1120].copy()))
    assert tuple(found) == pytest.approx((RING.x - 120, RING.y - 40, RING.w, RING.h), abs=2)
    assert backdated(RING, Picture(later), Picture(cv2.flip(first, 0))) is None


def test_a_hoop_marked_after_the_shot_holds_for_it(tmp_path):
    """The mark is far from the true hoop, so the shot is made only if the mark is ignored."""
    options = "--set=source.start=9", "--set=source.scale=0.5", "--skip=annotated"
    assert run("basketball", tmp_path / "out", *options[:2], "--set=overlay.show_shots=false").returncode == 0
    marked = "--set=shots.hoop=[110,240,38,11]", "--set=shots.hoop_frame=130"
    done = run("basketball", tmp_path / "marked", "-i", tmp_path / "out/annotated.mp4", options[2], *marked)
    assert done.returncode == 0
    assert "made" not in [row["outcome"] for row in table(tmp_path / "marked/shots.csv")]
    assert "holds from frame" not in done.stderr
