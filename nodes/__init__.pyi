# For editors and type checkers. `make docs` writes this file from the nodes' annotations.
# fmt: off
# mypy: disable-error-code="override"
# pyright: reportIncompatibleMethodOverride=false
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

import engine
from nodes import messages as _messages
from nodes.cluster import node as _cluster
from nodes.colour import node as _colour
from nodes.count import node as _count
from nodes.crop import node as _crop
from nodes.degrade import node as _degrade
from nodes.detect import node as _detect
from nodes.display import node as _display
from nodes.hindsight import node as _hindsight
from nodes.motion import node as _motion
from nodes.rig import node as _rig
from nodes.segment import node as _segment
from nodes.shots import node as _shots
from nodes.track import difference as _difference
from nodes.track import node as _track
from nodes.video import node as _video
from nodes.world import node as _world
from nodes.write import csv_writer as _csv_writer
from nodes.write import event_clips as _event_clips
from nodes.write import flight_writer as _flight_writer
from nodes.write import hourly_writer as _hourly_writer
from nodes.write import image_writer as _image_writer
from nodes.write import jsonl_writer as _jsonl_writer
from nodes.write import mask_writer as _mask_writer
from nodes.write import mot_writer as _mot_writer
from nodes.write import publish as _publish
from nodes.write import record as _record
from nodes.write import video_writer as _video_writer

class ArenaReport(_world.ArenaReport):
    """Write a page with the paths, a heat map, and each object's distance, speed and time in each zone."""
    def __init__(
        self,
        *,
        file: str = ...,
        table: str = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        tracks: Sequence[_messages.Track] | None,
        positions: Sequence[_messages.Position] | None = ...,
        events: Sequence[_messages.Event] | None = ...,
        places: Sequence[_messages.Place] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class Background(_motion.Background):
    """Mark whatever differs from the empty scene before a fixed camera. It learns that scene and its threshold."""
    def __init__(
        self,
        *,
        regions: Mapping[str, Sequence[Sequence[float]] | None] | None = ...,
        size: int = ...,
        survey: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _messages.Foreground: ...

class Counter(_count.Counter):
    """Count the tracks that cross lines, and that enter and leave zones. With neither, the picture is one zone."""
    def __init__(
        self,
        *,
        lines: Mapping[str, Sequence[Sequence[float]] | None] | None = ...,
        zones: Mapping[str, Sequence[Sequence[float]] | None] | None = ...,
        anchor: Literal["centre", "bottom"] = ...,
        margin: float = ...,
        follow: bool = ...,
        at_once: bool = ...,
        dwell: float | Mapping[str, float] = ...,
        cooldown: float | Mapping[str, float] = ...,
    ) -> None: ...
    def __call__(
        self,
        tracks: Sequence[_messages.Track] | None,
        frame: engine.Frame | np.ndarray | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _count.Counted: ...

class CropScorer(_crop.CropScorer):
    """Score the composition of windows that keep the tracked subject in view, a few times a second and at each cut."""
    def __init__(
        self,
        *,
        aspects: Sequence[str | float] = ...,
        rate: float = ...,
        windows: int = ...,
        model: str | pathlib.Path | None = ...,
        backbone: str | pathlib.Path | None = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        track: _messages.Track | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _messages.Views | None: ...

class CsvWriter(_csv_writer.CsvWriter):
    """Write any message as a CSV row that starts with `frame,time`; a tuple of records gives a row each."""
    def __init__(
        self,
        *,
        file: str | None = ...,
        decimals: int = ...,
        largest_array: int = ...,
        segment: float | None = ...,
        keep: float | None = ...,
        lazy: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        message: object | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class Detector(_detect.Detector):
    """Find objects with a neural network from an ONNX file. Frames that `rate` skips give nothing."""
    def __init__(
        self,
        *,
        model: str | int | pathlib.Path = ...,
        classes: Sequence[str | int] = ...,
        threshold: float = ...,
        overlap: float = ...,
        rate: float | None = ...,
        still: float = ...,
        device: Literal["cpu", "auto", "cuda", "tensorrt", "coreml", "directml", "openvino"] = ...,
        layout: Literal["ultralytics", "ultralytics_end_to_end", "ultralytics_rtdetr", "yolov5", "yolox", "yolox_decoded", "yolox_legacy", "yolox_legacy_decoded", "rtdetr", "rtdetr_deployed", "rfdetr", "detr", "deformable_detr"] | None = ...,
        names: Sequence[str | None] | None = ...,
        size: int | None = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> tuple[_messages.Detection, ...] | None: ...

class Display(_display.Display):
    """Show frames in a window at the clip's own pace. Space pauses; q, Esc or closing the window ends the run."""
    def __init__(
        self,
        *,
        title: str = ...,
        slow: float = ...,
        max_width: int = ...,
        max_height: int = ...,
        tracker: str | None = ...,
        hoop: str | None = ...,
        overlay: str | None = ...,
        wait: bool = ...,
        hints: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        tracks: Sequence[_messages.Track] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class EventClips(_event_clips.EventClips):
    """Save a JPEG of each event, and an MP4 from some seconds before it to some after. Clips that overlap are merged."""
    def __init__(
        self,
        *,
        folder: str | None = ...,
        before: float = ...,
        after: float = ...,
        crf: int = ...,
        keep: float | None = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        events: object | None,
        tracks: Sequence[_messages.Track] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class FlightWriter(_flight_writer.FlightWriter):
    """Write each flight's start, apex and end as a CSV row. A flight is a stretch of a track in free fall."""
    def __init__(
        self,
        *,
        file: str = ...,
    ) -> None: ...
    def __call__(
        self,
        tracks: Sequence[_messages.Track] | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class GrabCut(_segment.GrabCut):
    """Refine each tracked box into a mask, an outline, an area and a tight box."""
    def __init__(
        self,
        *,
        components: int = ...,
        gamma: float = ...,
        iterations: int = ...,
        margin: float = ...,
        flow: bool = ...,
        tightness: float = ...,
        cells: int = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        tracks: Sequence[_messages.Track] | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> tuple[_messages.Segment, ...]: ...

class Hindsight(_hindsight.Hindsight):
    """Choose the best whole path among a tracker's candidates, bridge its gaps, and smooth it between bounces."""
    def __init__(
        self,
        *,
        hits: bool = ...,
        ruler: Sequence[float] | None = ...,
        diameter: float | None = ...,
    ) -> None: ...
    def __call__(
        self,
        tracks: Sequence[_messages.Track] | None,
        rivals: _messages.Rivals | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _hindsight.Judged: ...

class HourlyWriter(_hourly_writer.HourlyWriter):
    """In a live run, keep a CSV table of a counter's events for each hour of local time. `--resume` continues it."""
    def __init__(
        self,
        *,
        file: str = ...,
    ) -> None: ...
    def __call__(
        self,
        events: Sequence[_messages.Event] | None,
        totals: Sequence[_messages.Place] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class HsvMask(_colour.HsvMask):
    """Mark the pixels of a colour, and list their blobs."""
    def __init__(
        self,
        *,
        colour: Literal["red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "white", "black"] | Sequence[Literal["red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "white", "black"]] | None = ...,
        hue: Sequence[int] | None = ...,
        saturation: Sequence[int] | None = ...,
        value: Sequence[int] | None = ...,
        ranges: Sequence[Mapping[str, Any]] = ...,
        size: int | None = ...,
        blur: int = ...,
        opening: int = ...,
        closing: int = ...,
        min_area: float = ...,
        max_blobs: int = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _messages.Mask: ...

class ImageWriter(_image_writer.ImageWriter):
    """Save each frame as a PNG, named by its number."""
    def __init__(
        self,
        *,
        folder: str | None = ...,
        every: int = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class JsonlWriter(_jsonl_writer.JsonlWriter):
    """Write any message as a line of JSON that starts with `frame` and `time`; a tuple of records gives a line each."""
    def __init__(
        self,
        *,
        file: str | None = ...,
        decimals: int = ...,
        largest_array: int = ...,
        segment: float | None = ...,
        keep: float | None = ...,
        lazy: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        message: object | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class MainSubject(_crop.MainSubject):
    """Choose a video's subject: a selection, a ball in play and its player, or the main person, animal or vehicle."""
    def __init__(
        self,
        *,
        play: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        things: Sequence[_messages.Track] | None = ...,
        ball: _messages.Track | None = ...,
        selected: _messages.Track | None = ...,
        detections: Any = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _crop.Chosen: ...

class MaskWriter(_mask_writer.MaskWriter):
    """Save each frame's mask as a PNG of the picture's size, white on black and named by the frame's number."""
    def __init__(
        self,
        *,
        folder: str = ...,
    ) -> None: ...
    def __call__(
        self,
        segments: Sequence[_messages.Segment] | None = ...,
        mask: _messages.Mask | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class MotWriter(_mot_writer.MotWriter):
    """Write the tracks that were seen as MOTChallenge text, which TrackEval and CVAT read, and list their labels."""
    def __init__(
        self,
        *,
        file: str | None = ...,
    ) -> None: ...
    def __call__(
        self,
        tracks: Sequence[_messages.Track] | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class MstClusters(_cluster.MstClusters):
    """Split a particle cloud at the longest edges of its minimum spanning tree. Cluster 1 is the heaviest."""
    def __init__(
        self,
        *,
        k: int | None = ...,
        gap: float | None = ...,
        most_clusters: int | None = ...,
    ) -> None: ...
    def __call__(
        self,
        cloud: _messages.Cloud | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _cluster.Clustering: ...

class MultiTracker(_track.MultiTracker):
    """Give each detected object an id, a steady label and a velocity. With frames, follow it between detections."""
    def __init__(
        self,
        *,
        threshold: float = ...,
        coast: float = ...,
        size: int = ...,
        count: int | None = ...,
    ) -> None: ...
    def __call__(
        self,
        detections: Any = ...,
        frame: engine.Frame | np.ndarray | None = ...,
        mask: _messages.Mask | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> tuple[_messages.Track, ...]: ...

class OptionalPublish(_publish.OptionalPublish):
    """A `publish` node that does nothing until it is given an address, as the shipped pipelines have for events."""
    def __init__(
        self,
        *,
        address: str | None = ...,
        key: str | pathlib.Path | None = ...,
        live_only: bool = ...,
        kind: Literal["auto", "state", "event"] = ...,
        home_assistant: bool = ...,
        certificate: str | pathlib.Path | None = ...,
        headers: Mapping[str, str] | None = ...,
        origins: Sequence[str] = ...,
    ) -> None: ...
    def __call__(
        self,
        message: object | None,
        totals: Sequence[_messages.Place] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class Overlay(_display.Overlay):
    """Draw the tracks, their trails, the particle cloud, detections, counts and shots on each frame."""
    def __init__(
        self,
        *,
        details: bool = ...,
        show_track: bool = ...,
        show_state: bool = ...,
        trail: float = ...,
        show_particles: bool = ...,
        show_tree: bool = ...,
        show_mask: bool = ...,
        show_outline: bool = ...,
        show_detections: bool = ...,
        show_places: bool = ...,
        show_shots: bool = ...,
        show_centres: bool = ...,
        show_boxes: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        tracks: Sequence[_messages.Track] | None = ...,
        cloud: _messages.Cloud | None = ...,
        tree: _messages.Tree | None = ...,
        mask: _messages.Mask | None = ...,
        segments: Sequence[_messages.Segment] | None = ...,
        detections: Any = ...,
        places: Sequence[_messages.Place] | None = ...,
        shots: _messages.Scoreboard | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> engine.Frame: ...

class ParticleFilter(_track.ParticleFilter):
    """Find balls or a patch of colour unaided, or follow a selected object."""
    def __init__(
        self,
        *,
        method: Literal["evidence", "ball", "object", "colour", "centroid"] = ...,
        box: Sequence[float] | None = ...,
        point: Sequence[float] | None = ...,
        box_frame: int | None = ...,
        target: str | pathlib.Path | None = ...,
        targets: int = ...,
        cues: str | pathlib.Path | Sequence[str | pathlib.Path] = ...,
        network: bool = ...,
        particles: int = ...,
        coast: float = ...,
        size: int = ...,
        gravity: float = ...,
        show_mask: bool = ...,
        resample_below: float = ...,
        min_speed: float = ...,
        max_speed: float = ...,
        spread: float = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        mask: _messages.Mask | None = ...,
        detections: Any = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _track.Tracked: ...

class Publish(_publish.Publish):
    """Send each message to another program, by ZeroMQ, MQTT, OSC, UDP, WebSocket, a webhook or a serial port."""
    def __init__(
        self,
        *,
        address: str | None = ...,
        key: str | pathlib.Path | None = ...,
        live_only: bool = ...,
        kind: Literal["auto", "state", "event"] = ...,
        home_assistant: bool = ...,
        certificate: str | pathlib.Path | None = ...,
        headers: Mapping[str, str] | None = ...,
        origins: Sequence[str] = ...,
    ) -> None: ...
    def __call__(
        self,
        message: object | None,
        totals: Sequence[_messages.Place] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class Record(_record.Record):
    """Write any inputs, a channel each, and the user's actions to an MCAP file that `-i FILE.mcap` replays."""
    def __init__(
        self,
        *,
        file: str = ...,
        codec: Literal["lossless", "jpeg"] = ...,
        quality: int = ...,
        foxglove: bool = ...,
        segment: float | None = ...,
        keep: float | None = ...,
    ) -> None: ...
    def __call__(
        self,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
        **inputs: object | None,
    ) -> None: ...

class Reframe(_crop.Reframe):
    """Follow the subject with a virtual camera that holds still when it can, pans when it must and jumps at a cut."""
    def __init__(
        self,
        *,
        aspect: str | float = ...,
        height: int | None = ...,
        least_side: int = ...,
        slack: float = ...,
        lead: float = ...,
        acceleration: float = ...,
        patience: float = ...,
        rejoin: Literal["jump", "pan"] = ...,
        keep_bars: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        track: _messages.Track | None = ...,
        views: _messages.Views | None = ...,
        framing: _messages.Framing | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _crop.Reframed: ...

class RigView(_rig.RigView):
    """Draw an object's recent path in 3-D, from above and from the side."""
    def __init__(
        self,
        *,
        trail: float = ...,
    ) -> None: ...
    def __call__(
        self,
        position: _messages.Position3d | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> engine.Frame | None: ...

class Shots(_shots.Shots):
    """Find the hoop and the shots at it, with each one's angle, speed and outcome. It takes `MarkHoop`."""
    def __init__(
        self,
        *,
        hoop: Sequence[float] | None = ...,
        hoop_frame: int | None = ...,
        ball_size: float = ...,
        ring_height: float = ...,
        fov: float = ...,
        playback: float | None = ...,
        size: int = ...,
        file: str | None = ...,
        report: str | None = ...,
        clips: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        tracks: Sequence[_messages.Track] | None,
        pan: _messages.Pan | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _shots.Scored: ...

class SideBySide(_display.SideBySide):
    """Join two pictures into one. The right one is resized to the height of the left."""
    def __init__(
        self,
    ) -> None: ...
    def __call__(
        self,
        left: engine.Frame | np.ndarray | None,
        right: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> engine.Frame: ...

class SrDegrader(_degrade.SrDegrader):
    """Degrade video by a super-resolution recipe: one draw for the clip, and fresh noise for each frame."""
    def __init__(
        self,
        *,
        recipe: str | int | pathlib.Path = ...,
        scale: int = ...,
        cleanup: int | None = ...,
        drift: float | None = ...,
        enlarge: bool = ...,
        kernels: str | pathlib.Path | None = ...,
        noise: str | pathlib.Path | None = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _degrade.Degraded: ...

class TrackDifference(_track.TrackDifference):
    """Say how far a track differs from a reference: on each frame, and in a report at the end."""
    def __init__(
        self,
        *,
        file: str = ...,
    ) -> None: ...
    def __call__(
        self,
        reference: _messages.Track | None,
        other: _messages.Track | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> _difference.Difference: ...

class TrajectoryPlot(_display.TrajectoryPlot):
    """Save a picture of the whole path over a still of the scene, coloured by time."""
    def __init__(
        self,
        *,
        file: str = ...,
        size: int = ...,
        flights: bool = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        tracks: Sequence[_messages.Track] | None = ...,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class Triangulate(_rig.Triangulate):
    """Follow one object in 3-D, from the tracks of two or more cameras that need not be synchronised."""
    def __init__(
        self,
        *,
        rig: str | pathlib.Path,
        delay: float = ...,
    ) -> None: ...
    def __call__(
        self,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
        **inputs: _messages.Track | Sequence[_messages.Track] | None,
    ) -> _messages.Position3d | None: ...

class Video(_video.Video):
    """Read a camera, a stream, a video file, images, a recording or a demo scene, upright and with true times."""
    def __init__(
        self,
        *,
        uri: str | int | pathlib.Path = ...,
        scale: float = ...,
        rotate: Literal[0, 90, 180, 270] = ...,
        mirror: bool = ...,
        start: float = ...,
        end: float | None = ...,
        loop: bool = ...,
        size: Sequence[int] | None = ...,
        rate: float | None = ...,
        format: str | None = ...,
        channel: str | None = ...,
        certificate: str | pathlib.Path | None = ...,
        hardware: str | None = ...,
    ) -> None: ...

class VideoWriter(_video_writer.VideoWriter):
    """Write frames as an H.264 MP4 that plays in a browser, with the source's timing and sound, or as a live stream."""
    def __init__(
        self,
        *,
        file: str = ...,
        crf: int = ...,
        preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] = ...,
        sound: bool = ...,
        segment: float | None = ...,
        keep: float | None = ...,
        certificate: str | pathlib.Path | None = ...,
    ) -> None: ...
    def __call__(
        self,
        frame: engine.Frame | np.ndarray | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> None: ...

class World(_world.World):
    """Turn tracks into positions on a flat floor, with speed and distance travelled, in metres and seconds."""
    def __init__(
        self,
        *,
        points: Sequence[Sequence[float]] | None = ...,
        lens: str | pathlib.Path | None = ...,
        anchor: Literal["centre", "bottom"] = ...,
    ) -> None: ...
    def __call__(
        self,
        tracks: Sequence[_messages.Track] | None,
        *,
        time: float = ...,
        size: tuple[int, int] = ...,
    ) -> tuple[_messages.Position, ...] | None: ...
