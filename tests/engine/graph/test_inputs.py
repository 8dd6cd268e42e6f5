import pytest

import engine
from engine import Pipeline, Refused
from tests.pipelines import load

GATE = {"gate": [[0, 0], [1, 1]]}


def saved(folder, inputs, name="site.yaml", base="count"):
    folder.mkdir(exist_ok=True)
    (folder / "door.mp4").touch()
    (folder / name).write_text(f"extends: {base}\n{inputs}\n")
    return folder / name


def params(config, name, **options):
    nodes = load(config, input_name=name, **options).nodes
    return nodes["source"].params["uri"], nodes["counter"].params["lines"] if "counter" in nodes else None


@pytest.mark.parametrize(
    "inputs",
    [
        f"inputs:\n  door: {{uri: door.mp4, counter: {{lines: {GATE}}}}}\n  yard: 1",
        f"Inputs:\n  door: {{URI: door.mp4, Counter.Lines: {GATE}}}\n  yard: {{source: {{uri: 1}}}}\n  shed:",
        f"inputs:\n- {{uri: door.mp4, counter.lines: {GATE}}}\n- {{Name: yard, uri: 1}}\n-",
    ],
)
def test_inputs_may_be_a_mapping_or_a_list_and_their_paths_start_at_the_file(tmp_path, inputs):
    config = saved(tmp_path, inputs)
    assert Pipeline.load(config).inputs == ["door", "yard"]
    assert params(config, "door") == (str(tmp_path / "door.mp4"), GATE)
    assert params(config, "yard") == ("1", {})


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ("inputs: door.mp4", "site.yaml:2: 'inputs' names each input"),
        ("inputs:\n  door: a\n  Door: b", "site.yaml:4: there are two inputs named 'Door'"),
        ("inputs:\n  ../up: a", "site.yaml:3: '../up' is no name"),
        ("inputs:\n  door:\n    url: a", "site.yaml:4: an input has a uri and nodes' parameters, not 'url'"),
        ("inputs:\n  door:\n    countr:\n      lines: {}", "Did you mean 'counter'"),
        ("inputs:\n- name: door\n  counter:\n    margin: 9", "site.yaml:5: counter.margin"),
    ],
)
def test_a_wrong_input_is_refused_with_its_line(tmp_path, inputs, words):
    with pytest.raises(Refused, match=words):
        load(saved(tmp_path, inputs), input_name="door")


def test_an_option_wins_over_an_input_and_a_later_file_may_change_or_remove_one(tmp_path):
    config = saved(tmp_path, f"inputs:\n  door: {{uri: a, counter.lines: {GATE}}}\n  yard: b")
    assert params(config, "door", params={"counter.lines": {}}) == ("a", {})
    text = "inputs: {door: c, yard: null}\nnodes: {counter: null, event_table: null}"
    later = saved(tmp_path, text, "later.yaml", "site.yaml")
    assert (Pipeline.load(later).inputs, params(later, "door")) == (["door"], ("c", None))


def test_saving_elsewhere_keeps_the_inputs(tmp_path):
    config = saved(tmp_path / "site", f"inputs:\n  door: {{uri: door.mp4, counter.lines: {GATE}}}\n  yard: 0")
    Pipeline.load(config).save(tmp_path / "copy.yaml")
    assert [params(tmp_path / "copy.yaml", name) for name in ("door", "yard")] == [params(config, "door"), ("0", {})]


def test_a_program_streams_one_by_its_name(tmp_path):
    inputs = "inputs:\n  small: {source: {scale: 0.1, end: 0.1}}\n  other: demo:basketball"
    config = saved(tmp_path, inputs, base="basketball")
    assert [frame.size for frame in engine.stream(config, "source", input="Small")] == 3 * [(128, 72)]
    with pytest.raises(Refused, match="Name it as input=: small, other"):
        engine.stream(config, "source")


def test_one_input_for_several_sources_is_refused_with_the_options_that_set_each():
    options = "--set camera_1.uri=INPUT --set camera_2.uri=INPUT --set camera_3.uri=INPUT"
    with pytest.raises(Refused, match=f"Give each its own file or camera: {options}$"):
        load("rig", input="demo:room-1")


def test_a_list_that_is_too_short_is_refused_with_the_length_that_it_needs():
    with pytest.raises(Refused, match=r"tracker\.box: too few values: it takes 4, not 2\."):
        load("track", params={"tracker.box": [10, 20]})
