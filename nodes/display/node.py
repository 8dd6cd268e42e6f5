"""The nodes that draw and show pictures."""

import time
from typing import Annotated

import numpy as np
from pydantic import Field

from engine import Frame, Node
from nodes.display.steps import RecentSteps
from nodes.messages import (
    Box,
    Click,
    Cloud,
    Detection,
    Key,
    MarkHoop,
    Mask,
    Place,
    Scoreboard,
    Segment,
    Select,
    ToggleDetails,
    Track,
    Tree,
)
from nodes.video.pace import ShowPacer

ESCAPE = "\x1b"
KEY_POLL_SECONDS = 0.02
SEARCHING_OPACITY = 0.4
MAX_BADGES = 3
PROMPT = "drag a box or click an object"
TRACKER_KEYS = "r reset   m mask   s save"
DETAILS_KEY = "p particles"
WINDOW_KEYS = "space pause   q quit"
HOOP_HINT = "drag a box round the ring"


class Overlay(Node):
    """Draw the tracks, their trails, the particle cloud, detections, counts and shots on each frame."""

    is_quick = True
    kernel_modules = ("nodes.display.layers",)

    details: bool = True
    """Draw the tracker's particles, tree, box and state, as far as they are on. `ToggleDetails` flips it."""
    show_track: bool = True
    """Draw each target's box."""
    show_state: bool = True
    """Write each target's state and confidence; for labelled objects or over three, their ids and labels."""
    trail: Annotated[float, Field(ge=0, le=60)] = 1.5
    """The seconds over which a trail fades; 0 for no trail."""
    show_particles: bool = True
    """Draw the particles, coloured by cluster if `tree` is connected."""
    show_tree: bool = True
    """Draw the spanning tree's edges within each cluster."""
    show_mask: bool = True
    """Tint the pixels of `mask`."""
    show_outline: bool = True
    """Draw the outline of each of `segments`."""
    show_detections: bool = True
    """Draw each of `detections`, with its label and score."""
    show_places: bool = True
    """Draw the lines and zones of `places`, with their counts."""
    show_shots: bool = True
    """Draw the arc, figures and score of `shots`."""
    show_centres: bool = False
    """Mark the centre of the particles (+) and of what was measured (x)."""
    show_boxes: bool = False
    """Draw the box around the particles (blue) and around what was measured (white)."""

    def open(self) -> None:
        from nodes.display import crowd, layers, shots

        layers.warm_up()
        self._layers = layers
        self._crowd = crowd
        self._shots = shots
        self._trail = RecentSteps()
        self._is_crowd = False
        self._is_toggled = False

    def on_control(self, message: ToggleDetails) -> None:
        self._is_toggled = not self._is_toggled

    def process(
        self,
        frame: Frame,
        tracks: tuple[Track, ...] | None,
        cloud: Cloud | None,
        tree: Tree | None,
        mask: Mask | None,
        segments: tuple[Segment, ...] | None,
        detections: tuple[Detection, ...] | None = None,
        places: tuple[Place, ...] | None = None,
        shots: Scoreboard | None = None,
    ) -> Frame:
        layers = self._layers
        crowd = self._crowd
        details = self.details != self._is_toggled
        # A decoder's planes go on to the encoder as planes, with no BGR picture between.
        planes = frame.picture.planes
        drawn = planes.copy(self.context.new_array) if planes else self.context.new_image(*frame.size)
        if isinstance(drawn, np.ndarray):
            drawn[:] = frame.image
        canvas = layers.Canvas(drawn)
        # A cloud that is searching covers the whole picture, and should not hide it.
        opacity = SEARCHING_OPACITY if tracks and all(track.state == "lost" for track in tracks) else 1.0
        if mask and self.show_mask:
            layers.draw_mask(canvas, mask)
        if tracks is not None:
            self._trail.extend(tracks, frame.time, frame.size)
        # A few targets are told apart by their states, and a crowd, or whatever is counted, by its ids.
        self._is_crowd |= bool(places or (tracks and (len(tracks) > MAX_BADGES or tracks[0].label is not None)))
        if places and self.show_places:
            crowd.draw_places(canvas, places)
        has_arc = bool(shots and self.show_shots and shots.arc is not None)
        layers.draw_trail(canvas, self._trail, frame.time, self.trail * (details or not has_arc), self._is_crowd)
        if detections and self.show_detections:
            crowd.draw_detections(canvas, detections)
        if details and tree and self.show_tree:
            layers.draw_tree(canvas, tree, opacity)
        if details and self.show_particles and (particles := tree or cloud):
            layers.draw_particles(canvas, particles.points, tree.labels if tree else None, opacity)
        if cloud and self.show_boxes:
            layers.draw_cloud_boxes(canvas, cloud)
        if segments and self.show_outline:
            layers.draw_outlines(canvas, segments)
        if details and tracks and self.show_track:
            (crowd if self._is_crowd else layers).draw_tracks(canvas, tracks)
        if cloud and self.show_centres:
            layers.draw_centres(canvas, cloud)
        if details and tracks and self.show_state:
            (crowd.draw_tags if self._is_crowd else layers.draw_states)(canvas, tracks)
        if places and self.show_places:
            crowd.draw_counts(canvas, places)
        if shots and self.show_shots:
            self._shots.draw_board(canvas, shots)
        return frame.with_image(drawn)


class Display(Node):
    """Show frames in a window at the clip's own pace. Space pauses; q, Esc or closing the window ends the run."""

    main_thread = True
    needs_screen = True
    read_at_start = ("wait",)

    title: Annotated[str, Field(min_length=1)] = "Vision engine"
    """The window's title."""
    slow: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """Play this many times slower; below 1, faster. Live mode ignores it."""
    max_width: Annotated[int, Field(ge=64)] = 1280
    """Wider frames are shrunk to fit."""
    max_height: Annotated[int, Field(ge=64)] = 800
    """Taller frames are shrunk to fit."""
    tracker: str | None = None
    """The node that is sent dragged boxes, clicks and keys."""
    hoop: str | None = None
    """Without a `tracker`, the node that is sent a dragged box as the hoop."""
    overlay: str | None = None
    """The node whose details the key p shows and hides."""
    wait: bool = True
    """With a `tracker`, hold a file at its first frame until something is selected."""
    hints: bool = True
    """Show the keys and what a drag does, if they are sent anywhere."""

    def open(self) -> None:
        from nodes.display.window import ScreenWindow

        self._window = ScreenWindow(self.title)
        self._pacer = ShowPacer()
        self._paused = False
        self._quit = False
        self._shown: Frame | None = None
        for node in filter(None, (self.tracker, self.hoop, self.overlay)):
            self.context.require(node)
        if self.tracker or self.hoop:
            self._window.watch_mouse()

    def process(self, frame: Frame, tracks: tuple[Track, ...] | None) -> None:
        """A file whose first frame has `tracks`, all lost, waits there for the user to select something."""
        if not self.context.live:
            self._wait_for(frame)
        if not (self._paused or self._quit):
            is_first = self._shown is None
            self._shown = frame
            aimless = bool(self.tracker and tracks and not any(track.box for track in tracks))
            hints = [PROMPT] * aimless + self._keys_hints() if self.hints else []
            self._window.show(frame.image, self.max_width, self.max_height, hints)
            if is_first and aimless and self.wait and not self.context.live:
                self._pause(True, PROMPT)
        self.idle()

    def idle(self) -> None:
        if self._quit:
            return
        keys = self._window.keys()
        if "q" in keys or ESCAPE in keys or not self._window.is_open():
            self._quit = True
            self.context.stop()
        elif keys.count(" ") % 2:
            self._pause(not self._paused)
        if self.tracker and self._shown:
            self._send_controls(self.tracker, self._shown.index, keys)
        elif self.hoop and self._shown and (box := self._window.take_box()):
            self.context.send(self.hoop, MarkHoop(Box(*box), self._shown.index))
        if self.overlay and keys.count("p") % 2:
            self.context.send(self.overlay, ToggleDetails())

    def close(self) -> None:
        self._window.close()

    def _keys_hints(self) -> list[str]:
        own = [TRACKER_KEYS] if self.tracker else [HOOP_HINT] if self.hoop else []
        own += [DETAILS_KEY] if self.overlay else []
        return ["   ".join([*own, WINDOW_KEYS])] if own else []

    def _send_controls(self, tracker: str, frame: int, keys: str) -> None:
        box = self._window.take_box()
        click = self._window.take_click()
        selection = Select(Box(*box), frame) if box else Click(*click, frame) if click else None
        if selection:
            self.context.send(tracker, selection)
            self._pause(False)
        for key in filter(str.isalnum, keys.replace("q", "")):
            self.context.send(tracker, Key(key))

    def _pause(self, paused: bool, note: str = "paused") -> None:
        self._paused = paused
        self._window.set_note(note if paused else "")

    def _wait_for(self, frame: Frame) -> None:
        """Block until the frame is due, which holds the rest of the pipeline back."""
        while not (self._quit or self.context.stopping.is_set()):
            held = self._paused or self._window.is_dragging
            left = KEY_POLL_SECONDS if held else self._pacer.due(frame.time, self.slow) - time.monotonic()
            if left <= 0:
                break
            self.context.stopping.wait(min(left, KEY_POLL_SECONDS))
            self.idle()
        self._pacer.shown(frame.time, self.slow, time.monotonic())


class TrajectoryPlot(Node):
    """Save a picture of the whole path over a still of the scene, coloured by time."""

    only_writes_files = True
    is_quick = True
    read_at_start = ("size", "flights")

    file: Annotated[str, Field(pattern=r"(?i)\.png$")] = "trajectory.png"
    """The name of the PNG file in the output folder."""
    size: Annotated[int, Field(ge=320, le=4096)] = 1280
    """The longer side of the still, in pixels."""
    flights: bool = False
    """Mark each flight's apex; beyond 20 seconds, show the longest flights instead of the whole path."""

    def open(self) -> None:
        from nodes.display.plot import PathPlot

        self._path = self.context.path(self.file)
        self._plot = PathPlot(self.size, self.flights)

    def process(self, frame: Frame, tracks: tuple[Track, ...] | None) -> None:
        self._plot.add(frame.picture, frame.time, tracks)

    def close(self) -> None:
        self._plot.save(self._path)


class SideBySide(Node):
    """Join two pictures into one. The right one is resized to the height of the left."""

    moves_pixels = True

    def process(self, left: Frame, right: Frame) -> Frame:
        import cv2

        height = left.size[1]
        fitted = cv2.resize(right.image, (max(round(right.size[0] * height / right.size[1]), 1), height))
        return left.with_image(cv2.hconcat([left.image, fitted]))
