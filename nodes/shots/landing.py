"""Following the ball after its flight, until it has dropped clear of the hoop or come to rest."""

import numpy as np

from nodes.shots.ending import Ending
from nodes.shots.flight import ShotFlight
from nodes.shots.past import Moment
from nodes.shots.trail import Trail

MAX_DROP = 10.0
"""Radii below the flight's end. That is well below any net."""
MAX_SIDEWAYS = 12.0
"""Radii. A ball that is further aside does not come back."""
RESTING_SECONDS = 0.7
"""The real time for which the ball may lie still or go unseen."""
MAX_SECONDS = 4.0
"""The real time for which it may rattle around the ring."""
DESCENT_POINTS = 40


class Landing:
    def __init__(self, flight: ShotFlight, is_over: bool) -> None:
        """One that `is_over` from the start has come down on the floor."""
        self.flight = flight
        self._playback = flight.playback
        self.trail = Trail(flight, backwards=False)
        self._time = flight.fixes[-1].time
        self._origin = flight.arc.circle(self._time)
        up = flight.arc.up
        self._fall = (self._origin[:2] * up[2] - up[:2]) * flight.arc.gravity / self._playback**2
        across, down = self._fall / np.hypot(*self._fall)
        self._axes = np.array([[down, -across], [across, down]])
        self._rest = self._origin
        self._rest_time = self._time
        self.moment = flight.fixes[-1].moment
        """The latest that was looked at."""
        self.is_over = is_over
        for moment in flight.past.after(self._time):
            self.follow(moment)

    def follow(self, moment: Moment) -> None:
        if self.is_over:
            return
        self.moment = moment
        self.trail.follow(moment)
        circle = self.trail.fixes[-1].circle if self.trail.fixes else self._origin
        if np.hypot(*(circle - self._rest)[:2]) > 1.5 * self._origin[2]:
            self._rest = circle
            self._rest_time = moment.time
        across, down = self._axes @ (circle - self._origin)[:2] / self._origin[2]
        rested, waited = ((moment.time - since) * self._playback for since in (self._rest_time, self._time))
        self.is_over = rested > RESTING_SECONDS or waited > MAX_SECONDS or down > MAX_DROP or abs(across) > MAX_SIDEWAYS

    def ending(self) -> Ending:
        arc = self.flight.arc
        after = self.trail.fixes
        top = min(max(arc.apex_time, self.flight.fixes[0].time), self._time - 0.1 / self._playback)
        times = np.append(np.linspace(top, self._time, DESCENT_POINTS), [fix.time for fix in after])
        onward = arc.circles(times)
        circles = np.array([*onward[:DESCENT_POINTS], *(fix.circle for fix in after)])
        points, onward = ((each - self._origin)[:, :2] @ self._axes.T / self._origin[2] for each in (circles, onward))
        return Ending(
            times=(times - self._time) * self._playback,
            points=points,
            onward=onward,
            gravity=float(np.hypot(*self._fall)),
            jitter=arc.jitter * self._playback,
            watched=(self.moment.time - self._time) * self._playback,
            origin=self._origin,
            axes=self._axes,
            pose=self.flight.pose,
        )
