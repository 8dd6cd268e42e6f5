"""Keeping a run's pictures, and getting any of them back."""

import cv2
import numpy as np
import pytest

from engine import Frame, Stamp
from engine.console.reels import Film, FilmShelf
from engine.observe.film import FilmRecorder
from tests.nodes.detect.models import red_square

OUTPUT = "node", "out"


def level_of(number):
    return number * 37 % 256


def packets_of(values):
    packets = []
    recorder = FilmRecorder([OUTPUT], packets.append)
    for number, value in values.items():
        recorder.offer("node", stamp_of(number), {"out": value, "other": value})
    recorder.close()
    return packets


def stamp_of(number):
    return Stamp(number, number / 30, 0.0, 64, 48)


def film_of(packets, shelf):
    film = Film()
    for packet in packets:
        shelf.keep(film, packet)
    return film


@pytest.mark.parametrize("seed", range(4))
def test_pictures_of_any_size_and_kind_come_back_in_any_order(seed):
    random = np.random.default_rng(seed)
    shapes = [(48, 64, 3), (1, 1, 3), (33, 47), (20, 31, 4), (9, 2000, 1)]
    numbers = np.sort(random.choice(150, 100, replace=False)).tolist()
    values = {number: np.full(shapes[(number // 30 + seed) % 5], level_of(number), np.uint8) for number in numbers}
    film = film_of(packets_of(values), FilmShelf())
    for number in random.permutation(150).tolist():
        picture = film.picture(OUTPUT, stamp_of(number))
        assert (picture is not None) == (number in numbers)
        assert picture is None or np.median(picture.image) == pytest.approx(level_of(number), abs=3)
    for place in random.integers(100, size=20):
        assert film.stamp_at(OUTPUT, numbers[place] / 30, -3).frame == numbers[max(place - 3, 0)]
        assert film.stamp_at(OUTPUT, numbers[place] / 30 + 0.01, 1).frame == numbers[min(place + 1, 99)]


def test_every_picture_of_a_moving_scene_is_true():
    images = {number: red_square(20 + 6 * number) for number in range(90)}
    film = film_of(packets_of(images), FilmShelf())
    assert min(cv2.PSNR(film.picture(OUTPUT, stamp_of(number)).image, images[number]) for number in images) > 40


def test_a_message_that_cannot_be_drawn_holds_nothing_up(caplog):
    class Broken:
        def preview(self, width, height):
            raise ValueError("deliberate")

    assert packets_of(dict.fromkeys(range(50), Broken())) == []
    assert caplog.text.count("cannot show 'node' from frame 0 on") == 1


def test_the_oldest_film_gives_way_and_one_that_is_too_large_by_itself_keeps_its_beginning():
    noise = np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8)
    packets = packets_of({number: Frame(image, number, 0) for number, image in enumerate(noise)})
    shelf = FilmShelf(max_bytes=sum(len(packet.data) for packet in packets[:25]))
    first, second, third = (film_of(packets[:count], shelf) for count in (10, 10, 10))
    assert [film.span(OUTPUT) is None for film in (first, second, third)] == [True, False, False]
    long = film_of(packets, shelf)
    assert (long.is_cut_short, long.stamp_at(OUTPUT, 99).frame) == (True, 24)
    assert long.picture(OUTPUT, stamp_of(24)) is not None
