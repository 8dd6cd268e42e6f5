import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Refused
from engine.graph.mermaid import mermaid
from engine.kit.yaml import parse_document
from tests.pipelines import PROBES, latest, load, previous, probe, write

SOUND = f"""\
# première étape
mode: lossless
nodes:
  source:
    type: {PROBES}:Count
    params:
      count: 5
  middle:
    type: {PROBES}:Pass
    inputs: {{frame: source}}
    params: {{do: die}}
"""


def refusal(tmp_path, content, **overrides):
    path = tmp_path / "p.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(Refused) as caught:
        load(path, **overrides)
    assert "\n" not in str(caught.value)
    return str(caught.value).removeprefix(f"{tmp_path}/")


@pytest.mark.parametrize(
    ("old", "new", "place", "words"),
    [
        ("count: 5", "cuont: 5", 7, "Did you mean 'count'?"),
        ("count: 5", "count: many", 7, "source.count: should be a whole number"),
        ("count: 5", "rate: .nan", 7, "finite"),
        ("count: 5", "count: 5\n      count: 6", 8, 'duplicate key "count"'),
        ("count: 5", "count: 5\n      Count: 6", 8, "given twice"),
        ("      count", "\tcount", 7, "a tab"),
        ("count: 5", "count:\xa05", 7, "no-break space"),
        ("count: 5", 'uri: "C:\\Users\\a.mp4"', 7, "single quotes"),
        ("count: 5", "count: !!python/object/apply:os.getpid []", 7, "source.count"),
        ("count: 5", "count: *nothing", 7, "&nothing"),
        ("    params:\n", "    parms:\n", 6, "Did you mean 'params'?"),
        ("lossless", "losless", 2, "Did you mean 'lossless'?"),
        ("do: die", "do: dye", 11, "Did you mean 'die'?"),
        (":Pass", ":Pas", 9, "Did you mean 'Pass'?"),
        (f"{PROBES}:Pass", "hsv_msk", 9, "Did you mean 'hsv_mask'?"),
        (f"{PROBES}:Pass", "./gone.py:Pass", 9, "there is no file"),
        ("frame: source", "frme: source", 10, "Did you mean 'frame'?"),
        ("frame: source", "frame: sauce", 10, "Did you mean 'source'?"),
        ("frame: source", "frame: source.mask", 10, "unknown output of 'source'"),
        ("frame: source", "frame: middle", 10, "a cycle: middle -> middle"),
        ("frame: source", "frame: {from: source, take: latest}", 10, "Frame | None"),
        ("{frame: source}", "{}", 10, "needs its input 'frame'"),
        ("{frame: source}", "[source]", 10, "'name: value' pairs"),
        ("  middle:", "  mid.dle:", 8, "is no name"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_remedy(tmp_path, old, new, place, words):
    message = refusal(tmp_path, SOUND.replace(old, new))
    assert message.startswith(f"p.yaml:{place}: ")
    assert words in message


@pytest.mark.parametrize(
    "saved",
    [
        SOUND.replace("\n", "\r\n").encode("utf-8-sig"),
        SOUND.encode("utf-16"),
        SOUND.replace("\n", "  \n\n").encode(),
        SOUND.replace("mode: lossless", "Mode: Lossless").replace("count:", "Count:").replace("die", "DIE").encode(),
    ],
)
def test_a_file_saved_another_way_gives_the_same_graph(tmp_path, saved):
    (tmp_path / "clean.yaml").write_text(SOUND, "utf-8")
    (tmp_path / "other.yaml").write_bytes(saved)
    assert load(tmp_path / "other.yaml") == load(tmp_path / "clean.yaml")


def test_files_beyond_the_limits_are_refused(tmp_path):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    ladder = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50))
    assert "over 1 MB" in refusal(tmp_path, SOUND + "#" * 1_000_000)
    assert "over 200,000 values" in refusal(tmp_path, laughs)
    assert "nests over" in refusal(tmp_path, ladder)
    assert "nests over" in refusal(tmp_path, "[" * 100_000)
    assert "&loop" in refusal(tmp_path, "a: &loop [*loop]")
    assert "Save it as UTF-8" in refusal(tmp_path, SOUND.encode("cp1252"))
    assert "1 to 1000 nodes" in refusal(tmp_path, "")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab01 :-[]{},&*!|>'\"#\n\t%?<.", max_size=40))
def test_any_text_is_read_or_refused(text):
    try:
        assert parse_document(text, "p.yaml").name == "p.yaml"
    except Refused as error:
        assert str(error).startswith("p.yaml")


def test_mismatched_ports_are_refused_with_one_that_fits(tmp_path):
    path = write(
        tmp_path,
        source=probe("Count"),
        measure=probe("Measure", "source"),
        total=probe("Sum", {"reading": "measure.number"}),
    )
    with pytest.raises(Refused, match=r"takes Reading, but 'measure.number' gives int.*'measure.reading'"):
        load(path)


def test_two_sources_join_only_as_latest(tmp_path):
    def joined(other):
        return load(
            write(tmp_path, a=probe("Count"), b=probe("Count"), log=probe("Log", {"frame": "a", "other": other}))
        )

    assert joined(latest("b")).nodes["log"].source == "a"
    for other in ("b", previous("b")):
        with pytest.raises(Refused, match="two sources"):
            joined(other)


def test_overrides_apply_before_validation_and_are_named_when_wrong(tmp_path):
    path = write(tmp_path, source=probe("Count", count="broken"))
    graph = load(path, input="007", params={"source.count": 3}, seed=4, mode="live")
    assert (graph.nodes["source"].params, graph.seed, graph.live) == ({"count": 3, "uri": "007"}, 4, True)
    assert refusal(tmp_path, SOUND, params={"source.count": "x"}).startswith("--set source.count: ")
    assert "Did you mean 'middle'?" in refusal(tmp_path, SOUND, params={"midle.do": "x"})


def test_paths_start_at_the_pipeline_file(tmp_path):
    (tmp_path / "clip.mp4").touch()
    graph = load(write(tmp_path, source=probe("Count", uri="clip.mp4"), last=probe("Pass", "source", note="n.txt")))
    assert graph.nodes["source"].params["uri"] == str(tmp_path / "clip.mp4")
    assert graph.nodes["last"].params["note"] == tmp_path / "n.txt"


def test_auto_mode_is_live_for_a_camera(tmp_path):
    assert load(write(tmp_path, source=probe("Camera"))).live
    assert not load(write(tmp_path, source=probe("Count"))).live


def test_skipping_removes_whatever_only_fed_the_node(tmp_path):
    path = write(
        tmp_path,
        source=probe("Count"),
        extra=probe("Pass", "source"),
        log=probe("Log", {"frame": "source", "other": "extra"}),
        drawn=probe("Pass", "source"),
        saved=probe("Log", "drawn"),
        window=probe("Window", "drawn"),
    )
    text = path.read_text()
    assert set(load(path, skip=["saved"]).nodes) == {"source", "extra", "log", "drawn", "window"}
    assert set(load(path, skip=["saved", "extra"], headless=True).nodes) == {"source", "log"}
    drawing = {"drawn": probe("Pass", "source"), "window": probe("Window", "drawn")}
    shown = write(tmp_path, source=probe("Count"), other=probe("Log", "source"), saved=probe("Log", "other"), **drawing)
    assert "drawn" in load(shown, headless=True, console=True).nodes
    path.write_text(text)
    with pytest.raises(Refused, match="'saved' needs 'drawn'"):
        load(path, skip=["drawn"])


def test_a_latest_branch_holds_what_serves_or_waits_for_it(tmp_path):
    path = write(
        tmp_path,
        source=probe("Count"),
        shared=probe("Pass", "source"),
        before=probe("Pass", "shared"),
        slow=probe("Pass", "before"),
        after=probe("Log", "slow"),
        log=probe("Log", {"frame": "shared", "other": latest("slow")}),
    )
    graph = load(path)
    assert {name for name, vertex in graph.nodes.items() if vertex.lane} == {"before", "slow", "after"}
    assert '-.->|"latest"|' in mermaid(graph)


def test_a_node_with_nothing_to_do_is_left_out_with_what_only_fed_it(tmp_path):
    plan = load("webcam", headless=True)
    assert set(plan.nodes) == {"source", "tracker", "publish", "track_table"}
    assert "annotated.segment=60" in plan.notices[0]
    for options in ({"params": {"annotated.segment": 60}}, {"input": "clip.mp4"}, {"console": True}):
        assert {"refiner", "overlay", "annotated"} <= set(load("webcam", headless=True, **options).nodes)
    writer = {"type": "video_writer", "inputs": {"frame": "source"}}
    alone = write(tmp_path, "live", source=probe("Count"), video=writer)
    assert len(load(alone).nodes) == 2
