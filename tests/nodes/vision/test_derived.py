from nodes.vision import derived

BUILDER = """
calls = []

def doubled(path, times):
    calls.append(path)
    return path.read_bytes() * times
"""


def test_a_model_is_built_again_only_when_its_weights_change_or_the_cache_is_damaged(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(BUILDER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(derived, "hub_assets", lambda: tmp_path)
    weights = tmp_path / "weights"

    def build(contents):
        weights.write_bytes(contents)
        assert derived.derived_model("doubling:doubled", weights, 2) == contents * 2
        return len(__import__("doubling").calls)

    assert [build(b"a\nb"), build(b"a\nb"), build(b"c")] == [1, 1, 2]
    [entry] = (tmp_path / "derived").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert build(b"c") == 3
