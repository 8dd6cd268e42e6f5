"""The manual's links lead somewhere, and its Python runs."""

import re
import subprocess
import sys

import cv2
import pytest

from nodes.video.demo import basketball
from tests.pipelines import ROOT, engine, free_port, running, write

PAGES = {page.name: page for page in sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])}
EXAMPLE = re.compile(r"(?:Save this as `(\w+\.py)`[^`]*(?:`[^`]+`[^`]*)?)?```python\n(.*?)```", re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_one_place(name):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")):
        target = PAGES[name].parent / (file or name)
        assert target.exists() and (not anchor or anchors(target).count(anchor) == 1), f"{file}#{anchor}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "photos").mkdir()
    for name in ("photo.jpg", "beach.jpg", "photos/beach.jpg"):
        cv2.imwrite(folder / name, basketball().render(15))
    config = write(
        folder,
        source={"type": "video", "params": {"start": 0.5, "end": 1.2, "scale": 0.5}},
        shot={"type": "video_writer", "inputs": {"frame": "source"}, "params": {"file": "shot.mp4"}},
        recorder={"type": "record", "inputs": {"camera": "source"}},
    )
    for command in (f"run {config.name} -o runs/live", "degrade run photos --variants 2", "keys . camera robot"):
        assert engine(*command.split(), cwd=folder).returncode == 0
    (folder / "runs/live/shot.mp4").rename(folder / "shot.mp4")
    return folder


@pytest.fixture
def port(name, tmp_path):
    """Where a track is published, for the page whose example subscribes to one."""
    port = free_port()
    if "5556" not in "".join(code for _, code in EXAMPLE.findall(PAGES[name].read_text("utf-8"))):
        yield port
        return
    options = "-i", "demo:basketball", "--set=source.loop=true", f"--set=publish.address=tcp://127.0.0.1:{port}"
    with running("colour", tmp_path / "out", "--headless", "--skip=annotated", *options):
        yield port


@pytest.mark.system
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if "```python" in page.read_text("utf-8")])
def test_a_pages_examples_run_in_order(name, folder, port):
    examples = EXAMPLE.findall(PAGES[name].read_text("utf-8"))
    for file, code in examples:
        if file:
            (folder / file).write_text(code)
    program = "\n".join(code for _, code in examples).replace("5556", str(port))
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
