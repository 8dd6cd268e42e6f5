from types import SimpleNamespace

import numpy as np

from nodes.shots.lookback import drawn_path
from nodes.shots.past import Fix


def circle_at(time):
    return np.array([0.3 * time, (time - 0.5) ** 2, 0.01])


def fixes_at(frames):
    return [Fix(SimpleNamespace(time=frame / 30, pose=np.eye(3)), circle_at(frame / 30)) for frame in frames]


def test_a_flight_above_the_picture_is_drawn_as_an_arc():
    path = drawn_path(fixes_at([*range(5), *range(25, 30)]))
    assert np.diff(path.times).max() < 0.04
    np.testing.assert_allclose(path.circles, [circle_at(time) for time in path.times], atol=1e-9)


def test_a_single_sighting_is_drawn_as_it_is():
    assert drawn_path(fixes_at([3])).circles.tolist() == [circle_at(0.1).tolist()]
