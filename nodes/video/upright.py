"""Decoded frames as a player shows them: BGR, progressive, square pixels, the right way up."""

from fractions import Fraction
from operator import attrgetter

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from engine.kit.ownership import freeze
from engine.kit.picture import Coding, Picture
from engine.kit.picture.conversion import planes_of
from engine.kit.picture.planes import Matrix
from nodes.video import hdr
from nodes.video.clip import check_size
from nodes.video.deinterlace import Deinterlacer, deinterlacer_for
from nodes.video.turn import Turn
from nodes.vision.boxes import scaled_size

_UNTAGGED_MATRIX = 2
_MATRICES: dict[int, Matrix] = {1: "bt709", _UNTAGGED_MATRIX: "bt601", 5: "bt601", 6: "bt601", 9: "bt2020"}
"""By their numbers in ITU-T H.273."""
_MIN_STRETCH = 0.01
"""Pixels that are nearer to square count as square. A scaler leaves such shapes when it rounds a side to even."""
# Players take untagged video with a side this long for BT.709.
_HD_SIDE = 1280
_traits = attrgetter("format.name", "width", "height", "colorspace", "color_range", "color_trc", "interlaced_frame")


class Upright:
    """Converts the frames of one stream. Setting a converter up costs more than using it, so it is kept."""

    def __init__(
        self, pixel_shape: Fraction | None, scale: float = 1.0, name: str = "the video", parity: str | None = None
    ) -> None:
        self._parity = parity
        self._name = name
        self._stretch = float(pixel_shape) if pixel_shape and abs(pixel_shape - 1) >= _MIN_STRETCH else 1.0
        self._scale = scale
        self._reformatter = VideoReformatter()
        self._traits: object = None
        self._deinterlacer: Deinterlacer | None = None

    def size_of(self, frame: av.VideoFrame) -> tuple[int, int]:
        """The picture's size before it is turned. Raises `VideoError` if that, or the frame, is too large."""
        check_size((frame.width, frame.height), f"A frame of {self._name}")
        size = scaled_size((frame.width * self._stretch, frame.height), self._scale)
        check_size(size, f"A frame of {self._name} at scale {self._scale:g}")
        return size

    def __call__(self, frame: av.VideoFrame) -> Picture:
        """A picture that nothing will write to. It keeps the frame's planes where they need no more than turning."""
        traits = _traits(frame)
        if traits != self._traits:
            self._size = self.size_of(frame)
            self._coding = self._coding_of(frame)
            self._traits = traits
            self._deinterlacer = deinterlacer_for(frame, self._parity)
        progressive = self._deinterlacer(frame) if self._deinterlacer else frame
        return _turn_of(frame).apply(self._picture_of(progressive))

    def _picture_of(self, frame: av.VideoFrame) -> Picture:
        if self._coding:
            # A hardware decoder gives NV12. As planes, its results are the CPU's.
            if frame.format.name == "nv12":
                frame = self._reformatter.reformat(frame, format="yuv420p", threads=1)
            return Picture(planes_of(frame, self._coding))
        converted = self._reformatter.reformat(
            frame,
            *self._size,
            "bgr24",
            interpolation=Interpolation.AREA if self._scale < 1 else Interpolation.BILINEAR,
            src_colorspace=Colorspace.ITU709 if _is_untagged_hd(frame) else None,
            threads=1,
        )
        image = converted.to_ndarray()
        if frame.color_trc in hdr.TRANSFERS:
            image = hdr.tone_mapped(image, frame.color_trc, frame.color_primaries)
        # A frame that was BGR already still belongs to the decoder.
        return Picture(freeze(image.copy() if converted is frame else np.ascontiguousarray(image)))

    def _coding_of(self, frame: av.VideoFrame) -> Coding | None:
        """`None` unless frames like this one can keep their planes."""
        is_plain = (
            frame.format.name in ("yuv420p", "yuvj420p", "nv12")
            and frame.colorspace in _MATRICES
            and frame.color_trc not in hdr.TRANSFERS
            and self.size_of(frame) == (frame.width, frame.height)
            and not (frame.width % 2 or frame.height % 2)
            and frame.planes[0].line_size > 0
        )
        if not is_plain:
            return None
        is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
        return Coding("bt709" if _is_untagged_hd(frame) else _MATRICES[frame.colorspace], is_full_range)


def _is_untagged_hd(frame: av.VideoFrame) -> bool:
    return frame.colorspace == _UNTAGGED_MATRIX and max(frame.width, frame.height) >= _HD_SIDE


def _turn_of(frame: av.VideoFrame) -> Turn:
    """What the frame's display matrix does to an image, to the nearest quarter turn."""
    # `frame.side_data` would tie the frame into a reference cycle, and its pixels with it.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return Turn()
    # The matrix takes (x, y) to (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return Turn(transposes=True, flips_horizontally=c < 0, flips_vertically=b < 0)
    return Turn(flips_horizontally=a < 0, flips_vertically=d < 0)
