"""Find a rig from three cameras' clips, and then follow the ball in 3-D with it.

python examples/rig.py      # writes rig.yaml; `engine triangulate` and `engine run rig` do the same as commands
"""

from pathlib import Path

import engine
from nodes.rig.files import rig_text
from nodes.rig.solve import solve_rig
from nodes.rig.tracks import CameraTrack

STARTS = {1: 0.0, 2: 1.2, 3: 3.0}
"""The second at which each camera began to film. The solver is not told."""


def track_of(number: int) -> CameraTrack:
    source = {"uri": f"demo:room-{number}", "start": STARTS[number]}
    with engine.stream("ball", "tracker", source=source) as run:
        seen = [track for track in run if track.state == "tracking"]
    size = run.stamp.width, run.stamp.height  # With a lens from `engine calibrate`, give that instead.
    return CameraTrack(f"camera_{number}", [track.time for track in seen], [track.box.centre for track in seen], size)


if __name__ == "__main__":
    rig = solve_rig([track_of(number) for number in STARTS]).rig
    for camera in rig.cameras:
        print(f"{camera.name} began at {camera.clock.offset:.2f} s, and stands at {camera.position.round(2)} m")
    with Path("rig.yaml").open("x", encoding="utf-8") as file:
        file.write(rig_text(rig))

    cameras = {f"camera_{number}": {"start": start, "end": 6} for number, start in STARTS.items()}
    positions = engine.stream("rig", "triangulate", skip="publish", triangulate={"rig": "rig.yaml"}, **cameras)
    print(f"The ball's top speed in the first 6 s was {max(position.speed for position in positions):.1f} m/s.")
