import itertools
import urllib.error
import urllib.request

import av
import numpy as np
import pytest


def url_of(console, path, **query):
    return str(console.url.with_path(path).with_query({**console.url.query, **query}))


def pictures(url, count):
    """As FFmpeg reads them, which is what OBS uses."""
    with av.open(url, timeout=60, options={"analyzeduration": "1", "probesize": "32"}) as stream:
        return [frame.to_ndarray(format="bgr24") for frame in itertools.islice(stream.decode(video=0), count)]


@pytest.mark.parametrize("path", ["/video", "/video/source"])
def test_a_player_gets_moving_pictures_with_no_page_open(console, path):
    first, *_, last = pictures(url_of(console, path), 10)
    assert first.shape == (180, 320, 3)
    assert not np.array_equal(first, last)


def test_any_nodes_picture_can_be_chosen(console):
    (mask,) = pictures(url_of(console, "/video/mask"), 1)
    (source,) = pictures(url_of(console, "/video/source"), 1)
    assert np.median(mask) < 5 < np.median(source)


@pytest.mark.parametrize(
    ("path", "query", "status", "text"),
    [
        ("/video", {"token": "wrong"}, 403, "token"),
        ("/video/maks", {}, 404, "mask"),
        ("/video", {"input": "a"}, 404, "input"),
    ],
)
def test_a_wrong_request_is_explained(console, path, query, status, text):
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(url_of(console, path, **query), timeout=60)
    with caught.value as answer:
        assert answer.status == status
        assert text in answer.read().decode()
