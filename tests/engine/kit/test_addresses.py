import random
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from engine.kit.addresses import check_url, has_credentials, looks_like_url, redact, redact_texts

STARTS = [
    "rtsp://",
    "RTSP:/",
    "rtsp//",
    "rtsp:///",
    "rtsp;//",
    "rtsp:\\\\",
    "rtsp:",
    "rtmp://",
    "odd+new://",
    "://",
    "",
]
ODD = "@/\\:?#&=%;!$*()[]{}<>'\"é"


def odd_secrets(count):
    chance = random.Random(0)
    return ["Q".join(["", *chance.choices(ODD, k=chance.randint(1, 5)), ""]) for _ in range(count)]


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("password", ["hunter2", "12345", "p@ss", "it's", "x" * 200])
def test_only_the_scheme_host_and_port_are_shown(start, password):
    sentence = "error: '{}{}@cam:554/{}' failed; write to me@example.org."
    assert redact(sentence.format(start, f"me:{password}", "key?a=1")) == sentence.format(start, "***", "***")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsps://10.0.0.5:7441/Xq7Lm0Zt4?enableSrtp", "rtsps://10.0.0.5:7441/***"),
        ("https://TOKEN@cam", "https://***@cam"),
        ("http://cam?jwt=abc", "http://cam/***"),
        ("http://cam#abc", "http://cam/***"),
        ("http://[::1]:80/key", "http://[::1]:80/***"),
        ("rtsp://me:two words@cam/key", "rtsp://***@cam/***"),
        ("rtsp://me:12/34@cam/key", "rtsp://***"),
        ("rtsp://me:hunter2", "rtsp://***"),
        ("10.0.0.5/key", "10.0.0.5/***"),
        ("cam:554/key", "cam:554/***"),
        ("me:hunter2@cam", "***@cam"),
    ],
)
def test_each_form_is_cut_down_once_and_for_all(url, shown):
    assert redact(f"at ({url}), then") == f"at ({shown}), then"
    assert redact(shown) == shown


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("form", ["me:{}@10.0.0.5/live", "10.0.0.5:554/{}", "10.0.0.5/a?p={}"])
def test_no_odd_secret_shows_however_the_url_is_quoted_or_made_a_path(start, form):
    for secret in odd_secrets(200):
        url = start + form.format(secret)
        paths = [str("/home" / PurePosixPath(url))] + [str(PureWindowsPath(url))] * start.startswith("rtsp:")
        for text in (url, repr(url), f'"{url}"', *paths):
            assert "Q" not in redact(text), text


@pytest.mark.parametrize(
    "text",
    [
        "Note: write to me@example.org or mailto:you@example.org at 12:30@home.",
        "http://cam:8080 and tcp://127.0.0.1:5556 belong to me@example.org",
        "Use tcp://HOST:PORT or rtsp://HOST/PATH, says me@example.org",
        "It begins with rtsp://, http:// or https://. Add {address: tcp://HOST:7100}.",
        "http://[::1], rtsp://${HOST}, ipc:///tmp/a/b and file:///tmp/a.mp4",
        r"C:\Users\me@corp\a.mp4 C:/Users/me@corp/a.mp4",
        "/clips/2024-05-01T12:30:00@gym/a.mp4 /clips/take:1@home.mp4 /data/key=1/a.mp4",
        "a.yaml:12 cannot read /home/me@corp/a.mp4",
        "git@example.org:me/code.git hf:me/model@main",
        "first_pass=3 sort_key=name a[1:2] @ b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_data_keeps_its_shape():
    data = {"a": ["srt://cam:9000?passphrase=two words", 1], "b": {"c": 'see "http://cam/key"'}}
    assert redact_texts(data) == {"a": ["srt://cam:9000/***", 1], "b": {"c": 'see "http://cam/***"'}}


@pytest.mark.parametrize("bit", ["a", "a:", "ab:/", "a://", "//a:b ", "://a:b ", "@", "ab:c@", "?key=", '"', " ", "1."])
def test_a_long_text_takes_linear_time(bit):
    """In quadratic time this would not end."""
    for start in ("", "rtsp://a:"):
        assert redact(f"{start}{bit * 50_000}\nend").endswith("\nend")


def test_urls_are_told_from_file_names():
    urls = ["rtsp:/cam", "rtsp//cam", "rtmp://cam", "'rtsp://cam'", "me:pw@cam/live", "10.0.0.5/live", "cam:554/live"]
    files = ["a.mp4", "http/a.mp4", "C:/a.mp4", "take:1@home.mp4", "12:30.mp4", "demo:basketball", "//server/a.mp4"]
    assert [text for text in urls + files if looks_like_url(text)] == urls


@pytest.mark.parametrize(
    "login", ["me:12/34", "me:/x", "me:12?x", "me:12#x", "me:a/b", "me:a@b/c", "me:12?a=b", "to/ken", "a.b/me:pw"]
)
def test_a_login_that_could_pass_for_the_host_is_refused(login):
    with pytest.raises(ValueError, match="%2F"):
        check_url(f"rtsp://{login}@cam/live")


@pytest.mark.parametrize(
    "url", ["rtsp://me:p@ss@cam/a", "http://cam:80/a?user=me@corp", "https://example.org/@me", "http://[::1]:80/a@b"]
)
def test_an_at_sign_that_leaves_no_doubt_is_accepted(url):
    assert check_url(url) is None


def test_a_url_that_was_copied_from_a_message_is_refused():
    with pytest.raises(ValueError, match="Put that part back"):
        check_url(redact("rtsp://cam/live"))


def test_credentials_are_told_from_variables_and_settings():
    secret = ["rtsp://me:pw@cam", "http://TOKEN@cam", "http://cam/a?u=me&p=pw", "http://cam?jwt=a", "rtsp://me:1/2@cam"]
    plain = ["rtsp://me:${PW}@cam/live", "http://cam/a?token=${TOKEN}", "rtsp://cam/a?channel=1&subtype=0"]
    assert [url for url in secret + plain if has_credentials(url)] == secret
