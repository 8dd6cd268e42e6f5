"""Rendered rallies: a small ball between two players who swing their arms, under a caption."""

import cv2
import numpy as np

from engine import Frame

SIZE = (640, 360)
RATE = 30
FINE = 4
FLOOR = 300.0
GRAVITY = 500.0
LEFT = 110.0
RIGHT = 530.0
CROSSING = 1.0
BOUNCE = 0.7
"""The share of each crossing after which the ball meets the floor."""


def ball_at(time):
    """In the scene. It is hit at each whole crossing, 60 pixels above the floor."""
    number, since = divmod(time, CROSSING)
    x = LEFT + (RIGHT - LEFT) * (since if number % 2 == 0 else 1 - since)
    start, seconds, top, end = (
        (0, BOUNCE, FLOOR - 60, FLOOR) if since < BOUNCE else (BOUNCE, 1 - BOUNCE, FLOOR, FLOOR - 60)
    )
    t = since - start
    return np.array([x, top + (end - top) * t / seconds + GRAVITY * t * (t - seconds) / 2])


def disc(image, centre, radius, colour, blur=(0, 0)):
    """With its true coverage of each pixel, smeared along `blur`."""
    reach = int(radius + np.abs(blur).max() / 2 + 2)
    left = int(centre[0]) - reach
    top = int(centre[1]) - reach
    if min(left, top) < 0 or left + 2 * reach > image.shape[1] or top + 2 * reach > image.shape[0]:
        return
    y, x = (np.mgrid[: 2 * reach * FINE, : 2 * reach * FINE] + 0.5) / FINE
    places = [np.add(centre, np.multiply(blur, share)) for share in np.linspace(-0.5, 0.5, 9)]
    cover = np.mean([np.hypot(x + left - px, y + top - py) < radius for px, py in places], axis=0)
    cover = cv2.resize(cover, (2 * reach, 2 * reach), interpolation=cv2.INTER_AREA)[..., None]
    patch = image[top : top + 2 * reach, left : left + 2 * reach]
    patch[:] = patch + cover * (np.array(colour) - patch)


def rally(count=90, radius=2.0, colour=(240, 250, 250), pan=0.0, shutter=0.0, hidden=(), other=None, seed=0):
    """The frames, and the ball's centre in each. `pan` is in pixels a frame, and `other` a second ball's colour."""
    random = np.random.default_rng(seed)
    texture = cv2.resize(random.integers(-22, 22, (45, 130, 1)).astype(np.float32), (1040, 360))
    scene = (np.array([110, 130, 90]) + texture[..., None]).astype(np.uint8)
    cv2.rectangle(scene, (260, 200), (780, 320), (200, 200, 200), 2)
    frames = []
    centres = []
    for index in range(count):
        time = index / RATE
        shift = pan * (index - count / 2)
        image = cv2.warpAffine(scene, np.array([[1, 0, -200 - shift], [0, 1, 0]]), SIZE)
        for number, x in enumerate((LEFT - 45, RIGHT + 45)):
            x = x - shift + 10 * np.sin(3 * time + number)
            swing = 5 * time + number
            cv2.ellipse(image, (int(x), 255), (13, 42), 0, 0, 360, (40, 40, 150), -1)
            disc(image, (x, 203), 9, (120, 150, 200))
            hand = int(x + 34 * np.cos(swing)), int(228 + 34 * np.sin(swing))
            cv2.line(image, (int(x), 228), hand, (120, 150, 200), 5)
        cv2.putText(image, f"40 : {index // 10}", (20, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
        centres.append(ball_at(time) - (shift, 0))
        if index not in hidden:
            disc(image, centres[-1], radius, colour, ball_at(time + shutter / RATE) - ball_at(time))
        if other:
            disc(image, ball_at(time + 1.4) * (1, 0.9) - (shift, 110), radius, other)
        noise = random.integers(0, 4, image.shape[:2], np.uint8)
        frames.append(Frame(cv2.add(image, cv2.merge([noise] * 3)), index, time))
    return frames, np.array(centres)
