import json
import subprocess
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import pytest
from PIL import Image

from engine import Refused
from nodes.degrade import degrade
from nodes.degrade.pairs import manifest, workers
from nodes.degrade.pairs.make import corners
from nodes.degrade.pairs.remake import remake
from nodes.degrade.pairs.run import make_pairs
from nodes.degrade.pairs.settings import PairSettings
from tests.cluster import two_machines
from tests.pipelines import ENGINE, engine, is_alive, wait_for


def photo(path, height=96, width=128, seed=0, blur=1.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = cv2.GaussianBlur(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8), (0, 0), blur)
    cv2.imwrite(str(path), image)
    return image


@pytest.fixture
def photos(tmp_path):
    for number in range(6):
        photo(tmp_path / "in" / f"{number}.png", seed=number, blur=0.6 + number / 2)
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def make(source, out, recipe="bicubic", resume=False, overwrite=False, preview=False, **settings):
    options = {"resume": resume, "overwrite": overwrite, "preview": preview}
    return make_pairs([source], out, PairSettings(recipe, **settings), workers=1, **options)


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def portable(folder):
    """The files, less the folder's own path, and less the ledger, which holds a digest of the list with that path."""
    return {name: content.replace(bytes(folder), b"") for name, content in tree(folder).items() if name != ".files"}


def stems(folder):
    return sorted(path.stem for path in folder.iterdir())


def test_hr_is_the_upright_photo_and_the_lists_name_it(tmp_path, out):
    image = photo(tmp_path / "in" / "a b,c.png", 99, 130)
    (exif := Image.Exif())[0x112] = 6
    Image.fromarray(image[..., ::-1]).save(tmp_path / "in" / "turned.png", exif=exif)
    make(tmp_path / "in", out)
    train = out / "train"
    assert np.array_equal(read(train / "HR/a_b_c.png"), image[:96, :128])
    assert np.array_equal(read(train / "HR/turned.png"), np.rot90(image, -1)[:128, :96])
    expected = Image.fromarray(image[:96, :128]).resize((32, 24), Image.Resampling.BICUBIC)
    assert np.abs(read(train / "LR/a_b_c.png") - np.array(expected, int))[2:-2, 2:-2].max() <= 1
    assert (train / "meta_info.txt").read_text() == "a_b_c.png (96,128,3)\nturned.png (128,96,3)\n"
    assert (train / "pairs_real_esrgan.txt").read_text().startswith("HR/a_b_c.png, LR/a_b_c.png\n")


def d2c_pairs(listing):
    """D2C-SR opens the two words of each line as they stand."""
    return [[read(word) for word in line.split(" ")] for line in listing.read_text().splitlines()]


def test_d2c_reads_the_pairs_from_any_folder_and_after_a_move(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make(photos, Path("out"))
    monkeypatch.chdir(photos)
    shapes = [(lr.shape, hr.shape) for lr, hr in d2c_pairs(tmp_path / "out/train/pairs_d2c.txt")]
    assert shapes == [((24, 32, 3), (96, 128, 3))] * 6
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    make(photos, moved, resume=True)
    assert np.array_equal(d2c_pairs(moved / "train/pairs_d2c.txt")[2][1], read(photos / "2.png"))


def test_a_folder_with_a_space_gets_a_d2c_list_that_works_from_within(photos, tmp_path, monkeypatch):
    assert "D2C-SR cannot read a path with a space" in make(photos, tmp_path / "my pairs")
    monkeypatch.chdir(tmp_path / "my pairs/train")
    assert np.array_equal(d2c_pairs(Path("pairs_d2c.txt"))[2][1], read(photos / "2.png"))


@pytest.mark.parametrize("scale", [2, 4])
def test_each_hr_image_has_its_lr_where_edsr_looks(photos, out, scale):
    make(photos, out, scale=scale, val=0.5, variants=2)
    found = list(out.glob("*/HR/*.png"))
    assert len(found) == 12
    for hr in found:
        lr = hr.parents[1] / f"LR_bicubic/X{scale}/{hr.stem}x{scale}.png"
        assert lr.read_bytes() == (hr.parents[1] / "LR" / hr.name).read_bytes()


@pytest.fixture
def noisy(tmp_path):
    """A grainy photo of a grey wall, and the settings for RealSR."""
    cv2.imwrite(str(tmp_path / "wall.png"), np.random.default_rng(0).normal(128, 10, (130, 163, 3)).astype(np.uint8))
    np.save(tmp_path / "box.npy", np.full((5, 5), 1 / 25))
    return tmp_path / "wall.png", {"recipe": "realsr", "kernels": str(tmp_path / "box.npy")}


def test_realsr_halves_the_photo_to_get_a_clean_hr(noisy, out):
    wall, settings = noisy
    assert "reduced 2 times" in make(wall, out, **settings)
    hr, lr = remake(out, "wall")
    assert np.array_equal(hr, degrade(read(wall), "bicubic", 2)[:64, :80])
    assert hr.std() < 5
    assert np.array_equal(hr, read(out / "train/HR/wall.png"))
    assert np.array_equal(lr, read(out / "train/LR/wall.png"))
    assert lr.shape == (16, 20, 3)


def test_a_realsr_manifest_that_names_no_cleanup_remakes_and_resumes_its_full_size_pairs(noisy, out):
    wall, settings = noisy
    make(wall, out, cleanup=1, **settings)
    stored = out / manifest.FILE
    stored.write_text(stored.read_text().replace(',"cleanup":1', ""))
    assert "cleanup" not in stored.read_text()
    assert np.array_equal(remake(out, "wall")[0], read(wall)[:128, :160])
    with pytest.raises(Refused, match=r"--cleanup \(it was 1\)"):
        make(wall, out, resume=True, **settings)
    assert "1 (1 train" in make(wall, out, resume=True, cleanup=1, **settings)


def test_grey_alpha_and_deep_images_with_one_stem(tmp_path, out):
    image = photo(tmp_path / "in" / "x.bmp")
    cv2.imwrite(str(tmp_path / "in" / "X.png"), image[..., 0])
    cv2.imwrite(str(tmp_path / "in" / "x.tif"), image.astype(np.uint16) * 257)
    (tmp_path / "in" / "z").mkdir()
    cv2.imwrite(str(tmp_path / "in" / "z" / "x.png"), np.dstack([image, image[..., 0]]))
    make(tmp_path / "in", out)
    assert stems(out / "train/LR") == ["X", "x-2", "x-3", "x-4"]
    assert np.array_equal(read(out / "train/HR/X.png"), image[..., [0, 0, 0]])
    assert all(np.array_equal(read(out / f"train/HR/x-{number}.png"), image) for number in (2, 3, 4))


def test_bad_inputs_are_named_skipped_and_counted(photos, out, capsys):
    photo(photos / "tiny.png", 3, 3)
    (photos / "broken.jpg").write_text("no picture")
    (photos / "film.mp4").write_text("no film")
    assert "12 (12 train, 0 val). Inputs skipped: 3." in make(photos, out, variants=2)
    said = capsys.readouterr().err
    assert [said.count(name) for name in ("tiny.png", "broken.jpg", "film.mp4")] == [1, 1, 1]
    assert len(stems(out / "train/HR")) == 12


def test_variants_differ_and_stay_on_their_photos_side(photos, out):
    make(photos, out, "bsrgan", variants=2, val=0.34)
    train, val = ({name[0] for name in stems(out / split / "LR")} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (4, 2, set())
    assert len({*tree(out / "val/LR").values()}) == 4


def test_a_videos_end_is_held_out_after_a_gap(tmp_path, out):
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=5, width=64, height=48)
        for number in range(40):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 5 * number, np.uint8))))
        container.mux(stream.encode())
    make(tmp_path / "clip.mp4", out, val=0.25, every=2)
    assert stems(out / "train/HR") == [f"clip_{number:06}" for number in range(0, 25, 2)]
    assert stems(out / "val/HR") == [f"clip_{number:06}" for number in range(30, 40, 2)]
    assert read(out / "val/HR/clip_000032.png").mean() == pytest.approx(160, abs=3)
    assert np.array_equal(remake(out, "clip_000032")[1], read(out / "val/LR/clip_000032.png"))


@pytest.mark.parametrize("recipe", ["bsrgan", "real_esrgan"])
def test_any_pair_can_be_made_again(photos, out, recipe):
    make(photos, out, recipe, sharpen=True, seed=7)
    for name in "012345":
        hr, lr = remake(out, name)
        assert np.array_equal(hr, read(out / f"train/HR/{name}.png"))
        assert np.array_equal(lr, read(out / f"train/LR/{name}.png"))
    with pytest.raises(ValueError, match="does not hold the picture"):
        remake(out, "0", photos / "1.png")


def test_patches_are_aligned_and_sorted_by_difficulty(photos, out):
    make(photos, out, patch=64, classes=True)
    train = out / "train"
    assert np.array_equal(read(train / "HR_sub/0_s006.png"), read(train / "HR/0.png")[32:, 64:])
    assert np.array_equal(read(train / "LR_sub/0_s006.png"), read(train / "LR/0.png")[8:, 16:])
    assert (train / "meta_info_sub.txt").read_text().count(" (64,64,3)\n") == 36
    found = ["".join(name[0] for name in stems(train / level / "LR")) for level in ("hard", "medium", "easy")]
    assert found == ["000000111111", "222222333333", "444444555555"]


def test_an_edge_patch_needs_over_48_of_128_pixels():
    assert corners(128, 176, 128, 64) == [(0, 0)]
    assert corners(128, 177, 128, 64) == [(0, 0), (0, 49)]
    assert corners(127, 500, 128, 64) == []


def test_overwrite_removes_only_its_own_and_does_not_read_them_back(photos):
    out = photos / "pairs"
    make(photos, out, patch=64, classes=True, val=0.5, preview=True)
    assert read(out / "preview.png").std() > 10
    photo(out / "train/HR/mine.png")
    with pytest.raises(ValueError, match="is not empty"):
        make(photos, out)
    make(photos, out, overwrite=True)
    expected = {f"train/{side}/{number}.png" for side in ("HR", "LR") for number in range(6)}
    expected |= {f"train/LR_bicubic/X4/{number}x4.png" for number in range(6)}
    expected |= {f"train/{name}.txt" for name in ("meta_info", "pairs_d2c", "pairs_real_esrgan")}
    assert set(tree(out)) == expected | {".files", "manifest.jsonl", "train/HR/mine.png"}
    photo(photos / "mine.png", seed=9)
    before = tree(out)
    with pytest.raises(Refused, match="not from an earlier run"):
        make(photos, out, overwrite=True)
    assert tree(out) == before
    with pytest.raises(ValueError, match="written over the input"):
        make(out / "train/HR", out, overwrite=True)


def test_resume_mends_a_cut_manifest_and_refuses_changes(photos, out):
    make(photos, out, "bsrgan")
    whole = tree(out)
    first = (out / "train/LR/0.png").stat()
    (out / "train/LR/4.png").unlink()
    with (out / manifest.FILE).open("a") as file:
        file.write('{"name":')
    with pytest.raises(Refused, match=r"--seed \(it was 0\)"):
        make(photos, out, "bsrgan", resume=True, seed=1)
    make(photos, out, "bsrgan", resume=True)
    assert tree(out) == whole
    assert (out / "train/LR/0.png").stat().st_mtime_ns == first.st_mtime_ns
    photo(photos / "new.png")
    with pytest.raises(Refused, match="the inputs"):
        make(photos, out, "bsrgan", resume=True)


def test_a_killed_run_leaves_no_workers_and_resumes_to_the_same_bytes(photos, out, tmp_path):
    arguments = ["degrade", "run", str(photos), "-o", str(out), "--variants=20", "--workers=2"]
    with subprocess.Popen([ENGINE, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for((out / "train/LR/0_v2.png").exists)
            children = [child.pid for child in psutil.Process(process.pid).children()]
        finally:
            process.kill()
    assert len(children) >= 2
    wait_for(lambda: not any(map(is_alive, children)))
    left = tree(out)
    assert "train/meta_info.txt" not in left
    assert engine(*arguments, "--resume").returncode == 0
    make(photos, tmp_path / "alone", "bsrgan", variants=20)
    whole = portable(tmp_path / "alone")
    assert portable(out) == whole
    assert all(whole[name] == content for name, content in left.items() if name.endswith(".png"))


def test_a_data_set_with_no_ledger_is_replaced_only_by_a_run_that_makes_pairs(photos, out, tmp_path):
    make(photos, out, patch=64, classes=True, preview=True)
    (out / ".files").unlink()
    before = tree(out)
    (tmp_path / "bad.png").write_text("no picture")
    with pytest.raises(Refused, match="no pair could be made"):
        make(tmp_path / "bad.png", out, overwrite=True)
    assert tree(out) == before
    make(photos / "0.png", out, overwrite=True)
    after = tree(out)
    pictures = {name for name in after if name.endswith(".png") and name[0] != "."}
    assert pictures == {"train/HR/0.png", "train/LR/0.png", "train/LR_bicubic/X4/0x4.png"}
    # With no fingerprints, nothing shows that the old pairs are unedited.
    assert all(after[f".replaced/1/{name}"] == before[name] for name in before if name.endswith(".png"))


@pytest.mark.parametrize(("pixels", "count"), [(10**5, 32), (6 * 10**6, 6), (10**9, 1)])
def test_large_photos_get_fewer_workers(monkeypatch, pixels, count):
    monkeypatch.setattr(workers, "cores", lambda: 32)
    monkeypatch.setattr(workers, "free_memory", lambda: 8 << 30)
    assert workers.affordable_workers(pixels) == count


def test_a_newer_manifest_is_refused(photos, out):
    out.mkdir()
    (out / manifest.FILE).write_text(json.dumps({"format": "sr-pairs", "version": 2}, separators=(",", ":")) + "\n")
    with pytest.raises(ValueError, match="version 2"):
        make(photos, out, overwrite=True)


@pytest.mark.system
def test_ray_gives_the_same_bytes(photos, out, tmp_path):
    (photos / "broken.jpg").write_text("no picture")
    photo(tmp_path / "noise" / "patch.png")
    np.save(tmp_path / "box.npy", np.full((5, 5), 1 / 25))
    assets = {"kernels": str(tmp_path / "box.npy"), "noise": str(tmp_path / "noise")}
    with two_machines() as cluster:
        command = [*cluster.head.prefix, ENGINE, "degrade", "run", photos, "-o", out, "--ray", cluster.address]
        command += ["--recipe=realsr", *(f"--{option}={path}" for option, path in assets.items())]
        done = subprocess.run(command, env=cluster.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    make(photos, tmp_path / "here", "realsr", **assets)
    assert portable(out) == portable(tmp_path / "here")
