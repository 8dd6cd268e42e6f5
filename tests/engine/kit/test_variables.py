import json
import random
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from engine.kit.addresses import redact
from engine.kit.variables import check_variables, escape, fill
from tests.engine.kit.test_addresses import odd_secrets


def test_any_password_arrives_whole_and_shows_nowhere(monkeypatch):
    monkeypatch.setenv("HOST", "cam:554")
    for password in [*odd_secrets(100), " Q Q ", "Q%41", "Q${HOST}", "Q\nQ\n"]:
        monkeypatch.setenv("WORD", f"pass{password}")
        url, header = fill(["rtsp://me:${WORD}@${HOST}/live?pw=${WORD}", "key=${WORD}"])
        parts = urlsplit(url)
        assert (unquote(parts.password), parts.hostname, parts.port) == (f"pass{password}", "cam", 554)
        assert parse_qs(parts.query) == {"pw": [f"pass{password}"]}
        assert header == f"key=pass{password}"
        assert "Q" not in redact(f"{url} {header} {header!r} {json.dumps(header)} {parts.password}")


def test_a_url_from_the_environment_is_hidden_with_what_follows_it(monkeypatch):
    monkeypatch.setenv("HOOK", "https://example.org/services/hunter2\n")
    assert fill("${HOOK}") == "https://example.org/services/hunter2"
    text = f"'{fill('${HOOK}/key')}' failed with url: /services/hunter2"
    assert redact(text) == redact(redact(text)) == "'${HOOK}/***' failed with url: ${HOOK}"


def test_lists_mappings_and_paths_are_filled_but_keys_are_not(monkeypatch):
    monkeypatch.setenv("A", "x")
    written = {"${A}": ["${A}", (1, "$${A}", "$A")], "path": Path("${A}/b")}
    assert fill(written) == {"${A}": ["x", (1, "${A}", "$A")], "path": Path("x/b")}


def test_escaped_text_never_reads_the_environment(monkeypatch):
    monkeypatch.setenv("A", "x")
    chance = random.Random(0)
    for _ in range(3000):
        text = "".join(chance.choices(["$", "{", "}", "A", "${A}", "${A:", "${B}", "a://", "="], k=7))
        check_variables(escape(text))
        assert fill(escape(text)) == text


@pytest.mark.parametrize(
    ("text", "words"), [("${UNSET}", "UNSET is empty"), ("${EMPTY}", "EMPTY is empty"), ("${HOME:-x}", "nothing after")]
)
def test_what_cannot_be_filled_is_refused(monkeypatch, text, words):
    monkeypatch.setenv("EMPTY", "")
    with pytest.raises(ValueError, match=words):
        check_variables({"a": [text]})
