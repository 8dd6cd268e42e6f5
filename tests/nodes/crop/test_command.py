import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from nodes.crop.aspect import parse_aspect
from nodes.crop.dataset import read_folder
from nodes.crop.evaluation import measure
from nodes.crop.heatmap import heat
from nodes.video.demo import basketball
from tests.pipelines import engine, table


@pytest.fixture
def photos(tmp_path):
    for name in ("a/shot.png", "b/shot.png"):
        (tmp_path / name).parent.mkdir()
        cv2.imwrite(tmp_path / name, basketball().render(40)[::2, ::2])
    return tmp_path


def test_aspects_are_read_as_people_write_them():
    assert {parse_aspect(text) for text in ("9:16", "9 X 16", "9/16", "0,5625", 0.5625)} == {0.5625}
    for text in ("tall", "9:0", "1:2:3", "nan", "-1", "100:1"):
        with pytest.raises(ValueError, match="such as 9:16"):
            parse_aspect(text)


def test_the_measures_of_a_known_pair():
    assert measure((0, 0, 50, 100), (0, 0, 100, 100), (200, 100)) == (0.5, 0.0625, 0)


def test_the_heat_peaks_where_windows_score_best():
    def near_top_left(_, boxes):
        return -np.hypot(boxes[:, 0], boxes[:, 1])

    assert heat(np.zeros((60, 80, 3), np.uint8), near_top_left)[[0, -1], [0, -1]] == pytest.approx([1, 0], abs=0.01)


def test_tables_are_read_as_a_spreadsheet_saves_them(photos):
    (photos / "Crops.csv").write_text("My crops\n\nW;H;Image;X;Y\n30,5;40;A\\Shot.PNG;1;2\n")
    (photos / "pairs.csv").write_text("image,x0,y0,w0,h0,x1,y1,w1,h1,votes0,votes1\nb/shot.png,0,0,5,5,1,1,6,6,1,4\n")
    _, crops, pairs = read_folder(photos)
    assert crops == {photos / "a/shot.png": [(1, 2, 30.5, 40)]}
    assert pairs == {photos / "b/shot.png": [((1, 1, 6, 6), (0, 0, 5, 5))]}
    (photos / "Crops.csv").write_text("image,x,y,w,h\nshot.png,1,2,3,4\n")
    with pytest.raises(ValueError, match=r"csv:2: 2 photographs"):
        read_folder(photos)


def test_each_image_gets_its_own_crop_and_a_bad_one_stops_no_other(photos):
    (photos / "broken.jpg").write_text("no image")
    done = engine("crop", "a", "broken.jpg", "b/shot.png", "--aspect", "9:16", "--heatmap", cwd=photos)
    assert (done.returncode, "broken.jpg" in done.stderr) == (1, True), done.stderr
    rows = table(photos / "crops" / "crops.csv")
    assert [row["file"] for row in rows] == ["shot-crop.png", "shot-2-crop.png"]
    x, y, w, h = (int(rows[0][key]) for key in "xywh")
    assert w / h == pytest.approx(9 / 16, abs=0.01)
    assert np.array_equal(
        cv2.imread(photos / "crops/shot-crop.png"), cv2.imread(photos / "a/shot.png")[y : y + h, x : x + w]
    )
    assert cv2.imread(photos / "crops/shot-crop-heatmap.jpg").shape == (360, 640, 3)
    assert engine("crop", "a", cwd=photos).returncode == 2


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("crop", "To crop one, use `engine run reframe -i wide.mp4`."),
        ("degrade noise -o noise", "an image is needed here"),
    ],
)
def test_a_video_in_place_of_a_photo_is_not_called_damaged(tmp_path, command, advice):
    (tmp_path / "wide.mp4").write_text("no image")
    done = engine(*command.split(), "wide.mp4", cwd=tmp_path)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("command", ["crop photo.jpg -o .", "segment photo.jpg --box 100,100,400,300 --cutout"])
def test_the_colour_profile_is_kept(tmp_path, command):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(basketball().render(40)).save(tmp_path / "photo.jpg", icc_profile=profile)
    for _ in range(2):
        assert engine(*command.split(), "--overwrite", cwd=tmp_path).returncode == 0
    (result,) = tmp_path.glob("photo-*")
    with Image.open(result) as written:
        assert written.info["icc_profile"] == profile


def test_evaluation_reports_the_baselines(photos):
    (photos / "crops.csv").write_text("image,x,y,w,h\na/shot.png,32,18,576,324\n")
    lines = [line.split() for line in engine("crop", "evaluate", photos).stdout.splitlines()]
    assert ["free", "crop", "centred", "0.9", "1.000", "0.000", "1.000"] in lines
    assert ["free", "crop", "whole", "picture", "0.810", "0.050", "1.000"] in lines
