"""A program that copies a NUT stream from its standard input to an RTSP or RTMP server.

It is a process of its own because FFmpeg's network writes cannot be interrupted, and a process can be ended.
The address may hold a secret, so it comes through the environment. Like `ffmpeg -progress`, the program prints a line
that begins with `progress=` once the server has accepted the stream.
"""

import errno
import json
import os
import sys

import av

SETTINGS_VARIABLE = "ENGINE_RELAY"


def relay(url: str, muxer: str, options: dict[str, str]) -> None:
    with av.open("pipe:0", format="nut", options={"probesize": "32", "analyzeduration": "1"}) as source:
        output = av.open(url, "w", muxer, container_options=options)
        stream = output.add_stream_from_template(source.streams.video[0])
        _connect(output, is_tls="tls_verify" in options)
        print("progress=continue", flush=True)
        for packet in source.demux():
            if packet.size:
                packet.dts = packet.pts
                packet.stream = stream
                output.mux(packet)
        output.close()


def _connect(output: av.container.OutputContainer, is_tls: bool) -> None:
    try:
        output.start_encoding()
    except av.FFmpegError as error:
        # FFmpeg has no code for a failed handshake, and these are what its TLS libraries give.
        if is_tls and (isinstance(error, av.UnknownError) or error.errno == errno.EIO):
            sys.exit("the TLS handshake failed. If the server has a certificate of its own, name it in `certificate`")
        raise


if __name__ == "__main__":
    try:
        relay(**json.loads(os.environ[SETTINGS_VARIABLE]))
    except av.FFmpegError as error:
        sys.exit(error.strerror)
