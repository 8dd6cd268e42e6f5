import cv2
import numpy as np
import pytest

from engine import Refused
from nodes.vision.intrinsics import Intrinsics
from nodes.vision.lens_files import lens_text, read_lens
from tests.pipelines import engine

SIZE = 640, 480
PINHOLE = Intrinsics(SIZE, np.array([[520.0, 0, 325], [0, 520, 235], [0, 0, 1]]), np.array([-0.2, 0.05, 0, 0, 0]))
FISHEYE = Intrinsics(SIZE, np.array([[260.0, 0, 325], [0, 260, 235], [0, 0, 1]]), np.array([0.02, 0, 0, 0]), True)


def printed(folder, *board):
    assert engine("calibrate", *board, "--print", folder / "board.png").returncode == 0
    return cv2.resize(cv2.imread(folder / "board.png"), None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)


def photos(page, lens, count=12, tilt=0.5):
    """The page, as the lens sees it in random poses."""
    random = np.random.default_rng(0)
    fractions = (np.mgrid[: SIZE[0], : SIZE[1]].T.reshape(-1, 2) + 0.5) / SIZE
    rays = np.column_stack([np.nan_to_num(lens.undistort(fractions), nan=99), np.ones(len(fractions))])
    for _ in range(count):
        rotation = cv2.Rodrigues(random.uniform(-1, 1, 3) * (tilt, tilt, 0.3))[0]
        place = [*random.uniform(-1, 1, 2) * (280 if lens.is_fisheye else 110), 1.7 * lens.matrix[0, 0]]
        on_page = rays @ np.linalg.inv(np.column_stack([rotation[:, :2], place])).T
        places = on_page[:, :2] / on_page[:, 2:].clip(1e-9) + np.divide(page.shape[1::-1], 2)
        image = cv2.remap(
            page, places.reshape(480, 640, 2).astype(np.float32), None, cv2.INTER_LINEAR, borderValue=(99,) * 3
        )
        yield cv2.GaussianBlur(image, (0, 0), 0.6)


def save(images, folder):
    folder.mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(folder / f"{number}.png", image)
    return folder


@pytest.mark.parametrize(
    ("lens", "board"), [(PINHOLE, ("--board", "9X6")), (FISHEYE, ("--board", "7x5")), (PINHOLE, ("--charuco", "7x6"))]
)
def test_a_printed_board_gives_the_lens_that_saw_it(tmp_path, lens, board):
    folder = save(photos(printed(tmp_path, *board), lens), tmp_path / "photos")
    done = engine("calibrate", folder, *board, "-o", tmp_path / "lens.yaml")
    assert done.returncode == 0, done.stderr
    found = read_lens(tmp_path / "lens.yaml")
    assert (found.size, found.is_fisheye) == (SIZE, lens.is_fisheye)
    assert found.matrix == pytest.approx(lens.matrix, rel=0.015)
    assert cv2.imread(tmp_path / "lens-coverage.png").shape[1] == 1000
    again = engine("calibrate", folder, *board, "-o", tmp_path / "lens.yaml")
    assert (again.returncode, "--overwrite" in again.stderr) == (2, True)


def test_a_video_serves_and_few_views_earn_a_warning(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "board.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, SIZE)
    for image in photos(printed(tmp_path, "--board", "9x6"), PINHOLE, count=7):
        for _ in range(3):
            writer.write(image)
    writer.release()
    done = engine("calibrate", tmp_path / "board.avi", "--board", "9x6", cwd=tmp_path)
    assert "7 were used" in done.stdout
    assert "the views are few" in done.stderr
    assert read_lens(tmp_path / "lens.yaml").matrix[0, 0] == pytest.approx(520, rel=0.02)


@pytest.mark.parametrize(
    ("options", "board", "words"),
    [
        ({"count": 2}, "9x6", "too few"),
        ({"tilt": 0}, "9x6", "too alike"),
        ({"count": 1}, "10x7", "10 by 7 squares have 9x6"),
        ({"count": 0}, "9x6", "no pictures"),
        ({"count": 0}, "nine", "two numbers"),
    ],
)
def test_views_that_fix_no_lens_are_refused(tmp_path, options, board, words):
    folder = save(photos(printed(tmp_path, "--board", "9x6"), PINHOLE, **options), tmp_path / "photos")
    done = engine("calibrate", folder, "--board", board, cwd=tmp_path)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not list(tmp_path.glob("lens*"))


@pytest.mark.parametrize("name", ["lens.yml", "lens.xml", "lens.json"])
@pytest.mark.parametrize("lens", [PINHOLE, FISHEYE])
def test_opencv_s_files_are_read(tmp_path, name, lens):
    storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    fields = {"image_width": 640, "image_height": 480, "fisheye_model": int(lens.is_fisheye)}
    for key, value in (fields | {"camera_matrix": lens.matrix, "distortion_coefficients": lens.distortion}).items():
        storage.write(key, value)
    storage.release()
    assert lens_text(read_lens(tmp_path / name)) == lens_text(lens)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("camera_matrix", "matrix", "no camera_matrix"),
        ("[260.0", "[0.0", "camera_matrix is not"),
        ("[260.0", "[.nan", "finite"),
        ("equidistant", "double_sphere", "distortion_model is none of"),
        ("distortion_model: equidistant", "", "either model"),
        ("image_width: 640", "", "no image_width"),
    ],
)
def test_a_file_that_is_no_lens_is_refused_with_the_cause(tmp_path, old, new, words):
    (tmp_path / "lens.yaml").write_text(lens_text(FISHEYE).replace(old, new))
    with pytest.raises(Refused, match=words):
        read_lens(tmp_path / "lens.yaml")
