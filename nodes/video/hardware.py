"""Decoding on a GPU or media engine. Whatever it cannot do, the CPU does, and the user is told."""

import logging

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.video.codeccontext import VideoCodecContext

from engine.kit.errors import suggest

_log = logging.getLogger(__name__)


def accelerator(choice: str | None) -> HWAccel | None:
    """For a choice such as `auto`, `cuda` or `cuda:1`, the first device that opens."""
    if choice is None:
        return None
    kind, _, device = choice.strip().partition(":")
    kind = kind.lower()
    offered = _device_kinds()
    reason = f"this FFmpeg has no {kind} decoding. {suggest(kind, ['auto', *offered])}"
    for each in offered if kind == "auto" else set(offered) & {kind}:
        try:
            found = HWAccel(each, device or None, allow_software_fallback=True)
            if av.CodecContext.create("h264", "r", hwaccel=found).is_hwaccel:
                return found
        except (av.FFmpegError, ValueError):
            pass
        reason = f"no {' or '.join(offered) if kind == 'auto' else choice} device for decoding could be opened."
    _log.warning("Decoding on the CPU, since %s", reason)
    return None


def _device_kinds() -> list[str]:
    """Those that FFmpeg's standard decoders can use. It lists others too, such as `qsv`, that PyAV never decodes on."""
    usable = {config.device_type.name for config in av.Codec("h264", "r").hardware_configs}
    return [kind for kind in hwdevices_available() if kind in usable]


def note_fallback(hardware: HWAccel | None, codec: VideoCodecContext) -> None:
    if hardware and not codec.is_hwaccel:
        _log.warning("Decoding on the CPU, since the device has no decoder for %s.", codec.name)
