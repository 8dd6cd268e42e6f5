import json
import random
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from engine.kit.addresses import expand, looks_like_url, redact

STARTS = [
    "rtsp://",
    "RTSP:/",
    "rtsp//",
    "rtsp:///",
    "rtsp;//",
    "rtsp:\\\\",
    "rtmp://",
    "rstp://",
    "://",
    " rtsp://",
    "",
]
ODD = "@/\\:?#&=%;!$*()[]{}<>'\"é"


def odd_passwords(count):
    chance = random.Random(0)
    return ["Q".join(["", *chance.choices(ODD, k=chance.randint(1, 5)), ""]) for _ in range(count)]


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("password", ["hunter2", "12345", "p@ss/w:rd", "two words", "1 2@3 4", "it's", "x" * 2000])
def test_only_the_password_is_hidden(start, password):
    sentence = "error: '{}me:{}@cam:554/live' failed; write to me@example.org."
    assert redact(sentence.format(start, password)) == sentence.format(start, "***")


@pytest.mark.parametrize("start", [*STARTS, "rtsp:", "rtsp: //", "rtsp://me@example.org"])
def test_no_odd_password_shows_however_the_url_is_quoted_or_made_a_path(start):
    for password in odd_passwords(200):
        url = f"{start}me:{password}@10.0.0.5/live"
        for text in (url, repr(url), f'"{url}"', str("/home" / PurePosixPath(url)), str(PureWindowsPath(url))):
            assert "Q" not in redact(text), text


@pytest.mark.parametrize(
    "text",
    [
        "me:{}@cam",
        "rtsp://:{}@[::1]:554",
        "srt://cam:9000?passphrase={}&mode=caller",
        "'srt:/cam:9000?mode=caller&passphrase={}' does not exist.",
        "cam/video?user=a&api_key={} is down",
        "rtsp://cam/user=admin_password={}",
        "https://cam/a?X-Amz-Signature={}&b=1",
    ],
)
@pytest.mark.parametrize("secret", ["hunter2", "a'b;c", "x/y"])
def test_other_forms(text, secret):
    assert redact(text.format(secret)) == text.format("***")


@pytest.mark.parametrize(
    "text", ["http://cam:80/a?password=Q@Q", "rtsp://me:Q;key=Q@cam/a", "srt://cam:1?passphrase=Q Q Q&a=1"]
)
def test_one_secret_does_not_uncover_another(text):
    assert "Q" not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "Note: write to me@example.org or mailto:you@example.org at 12:30@home.",
        "http://cam:8080/video and tcp://127.0.0.1:5556 belong to me@example.org",
        "Use tcp://HOST:PORT, says me@example.org",
        "https://example.org/@me http://cam:8080/logo@2x.png rtsp://me@cam:554/live http://[::1]:80/a",
        r"C:\Users\me@corp\a.mp4 C:/Users/me@corp/a.mp4",
        "/clips/2024-05-01T12:30:00@gym/a.mp4 /clips/take:1@home.mp4 /data/key=1/a.mp4",
        "a.yaml:12 cannot read /home/me@corp/a.mp4",
        "git@example.org:me/code.git hf:me/model@main",
        "first_pass=3 sort_key=name a[1:2] @ b",
        '{"a":"http://cam:80/a","n":[1,null],"to":"me@example.org/x"}',
        "['demo:basketball', 'a:b', 'me@example.org']",
        "rtsp://me:${PASSWORD}@cam/live?token=${TOKEN}",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_json_keeps_its_shape():
    chance = random.Random(0)
    bits = [*ODD, *" ,\n1a", "rtsp://", "me:", "@cam/", "?key=", "?passphrase="]
    for _ in range(3000):
        a, b, c = ("".join(chance.choices(bits, k=chance.randint(0, 7))) for _ in range(3))
        text = json.dumps({"a": [a, 1, b], "b": {"c": c}}, separators=chance.choice([(",", ":"), (", ", ": ")]))
        shown = json.loads(redact(text))
        assert (len(shown["a"]), shown["a"][1], list(shown["b"])) == (3, 1, ["c"]), text


@pytest.mark.parametrize(
    "bit", ["a", "a:", "a://", "//", "//a:b ", "@", "a:b@", "?key=", "?a", '"', '",', " ", "\\", "1:"]
)
def test_a_long_text_takes_linear_time(bit):
    """In quadratic time this would not end."""
    for start in ("", "rtsp://a:", "?key="):
        assert redact(f"{start}{bit * 100_000}\nend").endswith("\nend")


def test_urls_are_told_from_file_names():
    urls = ["rtsp:/cam", "rtsp//cam", "rtmp://cam", "'rtsp://cam'", "me:pw@cam/live", "10.0.0.5/live", "cam:554/live"]
    files = ["a.mp4", "http/a.mp4", "C:/a.mp4", "take:1@home.mp4", "12:30.mp4", "demo:basketball", "//server/a.mp4"]
    assert [text for text in urls + files if looks_like_url(text)] == urls


def test_any_password_from_the_environment_arrives_whole(monkeypatch):
    monkeypatch.setenv("HOST", "cam:554")
    for password in [*odd_passwords(200), " a b ", "%41", "${HOST}"]:
        monkeypatch.setenv("WORD", password)
        parts = urlsplit(expand("rtsp://me:${WORD}@${HOST}/live?pw=${WORD}"))
        assert (unquote(parts.password), parts.hostname, parts.port) == (password, "cam", 554)
        assert parse_qs(parts.query) == {"pw": [password]}


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("rtsp://me:a%2Fb@cam:554/a@b?c=d\n", "rtsp://me:a%2Fb@cam:554/a@b?c=d"),
        ("rtsp://me:a/b#c@cam/live", "rtsp://me:a%2Fb%23c@cam/live"),
        ("http://cam:80/a@b", "http://cam:80/a@b"),
    ],
)
def test_a_whole_url_from_the_environment(monkeypatch, value, url):
    monkeypatch.setenv("CAMERA", value)
    assert expand("${CAMERA}") == url


def test_an_unset_name_is_refused(monkeypatch):
    monkeypatch.delenv("WORD", raising=False)
    with pytest.raises(ValueError, match="WORD is empty or not set"):
        expand("rtsp://me:${WORD}@cam")
