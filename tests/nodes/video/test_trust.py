"""Certificates, against real TLS servers."""

from pathlib import Path

import pytest

from engine import EngineError
from engine.testing import run_source
from nodes.video.node import Video
from tests.nodes.video.media import number_in, numbered, write
from tests.servers import MjpegServer, RtspServer

LOGIN = ("me", "s3cret")


def camera(tls):
    return MjpegServer([numbered(5)], login=LOGIN, tls=tls)


def with_login(url, host="127.0.0.1"):
    return url.replace("127.0.0.1", f"me:s3cret@{host}")


def first_number(url, **params):
    return number_in(run_source(Video, 1, uri=url, live=True, **params)[0].image)


def assert_untrusted(url, **params):
    with pytest.raises(EngineError, match=r"no trusted certificate.*source\.certificate=") as caught:
        first_number(url, **params)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_unknown_certificate_is_sent_nothing(issue, host):
    with camera(issue(host)) as server:
        assert_untrusted(with_login(server.url, host))
        assert_untrusted(with_login(server.url, host), certificate=issue(host))
    assert server.requests == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("is_public", [False, True])
def test_an_authority_vouches_only_for_the_right_name_in_time(issue, monkeypatch, host, is_public):
    authority = issue()
    monkeypatch.setenv("SSL_CERT_FILE", str(authority if is_public else issue()))
    params = {} if is_public else {"certificate": authority}
    with camera(issue(host, authority)) as server:
        assert first_number(with_login(server.url, host), **params) == 5
    for wrong in issue("127.0.0.2", authority), issue("other.test", authority), issue(host, authority, days=-1):
        with camera(wrong) as server:
            assert_untrusted(with_login(server.url, host), **params)
        assert server.requests == []


def test_a_cameras_own_certificate_is_trusted_whatever_it_names(issue):
    for own in issue("127.0.0.1"), issue("192.168.1.64"), issue("camera.test", by=issue()), issue():
        with camera(own) as server:
            assert first_number(with_login(server.url), certificate=own) == 5


@pytest.mark.parametrize("is_plain", [False, True])
def test_a_redirect_is_verified_too(issue, is_plain):
    authority = issue()
    with (
        camera(None if is_plain else issue("127.0.0.1", authority)) as front,
        camera(issue("127.0.0.1", authority)) as good,
        camera(issue("127.0.0.1")) as unknown,
        camera(issue("other.test", authority)) as misnamed,
    ):
        front.pages["/camera"] = with_login(good.url)
        assert first_number(with_login(front.url), certificate=authority) == 5
        for bad in unknown, misnamed:
            front.pages["/camera"] = with_login(bad.url)
            assert_untrusted(with_login(front.url), certificate=authority)
            assert bad.requests == []


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_served_file_is_read(issue, tmp_path, name):
    with camera(own := issue("127.0.0.1")) as server:
        server.pages["/camera"] = Path(write(tmp_path / name, [numbered(7)] * 30, movflags="faststart")).read_bytes()
        assert first_number(with_login(server.url), certificate=own) == 7


def test_a_playlist_leads_to_no_unverified_server(issue, tmp_path):
    with camera(own := issue("127.0.0.1")) as front, camera(issue("127.0.0.1")) as unknown:
        unknown.pages["/camera.ts"] = Path(write(tmp_path / "a.ts", 10)).read_bytes()
        entry = f"#EXTINF:1,\n{with_login(unknown.url)}.ts"
        front.pages["/camera.m3u8"] = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{entry}\n#EXT-X-ENDLIST\n".encode()
        with pytest.raises(EngineError, match="playlist"):
            first_number(with_login(front.url) + ".m3u8", certificate=own)
    assert unknown.requests == []


@pytest.mark.parametrize(("text", "message"), [(None, "cannot be read"), ("junk", "holds no PEM certificate")])
def test_a_bad_certificate_file_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "a.pem").write_text(text)
    with pytest.raises(EngineError, match=rf"a\.pem' {message}"):
        first_number("https://127.0.0.1:9/", certificate=tmp_path / "a.pem")


@pytest.mark.parametrize("name", [None, "other.test", "127.0.0.2"])
def test_rtsps_sends_no_request_to_an_untrusted_server(issue, name):
    authority = issue()
    with camera(issue(name, authority) if name else issue("127.0.0.1")) as server:
        url = with_login(server.url).replace("https", "rtsps")
        assert_untrusted(url)
        assert_untrusted(url, certificate=authority)
    assert server.requests == []


@pytest.mark.system
def test_rtsps_plays_once_trusted(issue, monkeypatch):
    authority = issue()
    own = issue("127.0.0.1", authority)
    monkeypatch.setenv("WORD", "a@b#c$d+e")
    with RtspServer(login=("me", "a@b#c$d+e"), tls=own) as server:
        url = server.url.replace("//", "//me:${WORD}@")
        assert_untrusted(url)
        for certificate in own, authority:
            assert run_source(Video, 1, uri=url, live=True, certificate=certificate)[0].size == (320, 240)
