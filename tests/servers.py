"""Real stream servers on loopback. Each is a context manager with a `url`, and restarts on the same port."""

import base64
import contextlib
import itertools
import json
import re
import socket
import socketserver
import ssl
import struct
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2

from tests.pipelines import free_port, wait_for

QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def serve_over_tls(server, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True)


class Server:
    """A subclass's `start` puts what `stop` must end into `_running`."""

    def __init__(self):
        self._running = contextlib.ExitStack()

    def stop(self):
        self._running.close()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()


class RtspServer(Server):
    """mediamtx, fed by ffmpeg with a looped file or a test pattern. `login` is a reader's (user, password).

    With `tls`, a PEM file of a key and its certificate, the `url` is `rtsps://`.
    """

    def __init__(self, video=None, *, login=None, key_interval=15, tls=None):
        super().__init__()
        self.port = free_port()
        self.url = self._feed_url = f"rtsp://127.0.0.1:{self.port}/camera"
        self._tls = {}
        if tls:
            address = f"127.0.0.1:{free_port()}"
            self.url = f"rtsps://{address}/camera"
            self._tls = {"rtspEncryption": "optional", "rtspsAddress": address}
            self._tls |= {"rtspServerKey": str(tls), "rtspServerCert": str(tls)}
        self._input = ["-stream_loop", "-1", "-i", video] if video else ["-f", "lavfi", "-i", "testsrc2=320x240:r=30"]
        self._login = login
        self._key_interval = key_interval

    def start(self):
        """Returns once the stream can be read."""
        folder = Path(self._running.enter_context(tempfile.TemporaryDirectory()))
        log = folder / "log"
        config = folder / "mediamtx.yml"
        user, password = self._login or ("any", "")
        settings = dict.fromkeys(("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"), False) | {
            "logDestinations": ["file"],
            "logFile": str(log),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"camera": {}},
        }
        config.write_text(json.dumps(settings | self._tls))
        log.touch()
        self._launch("mediamtx", config)
        wait_for(lambda: f"127.0.0.1:{self.port}" in log.read_text(), 20)
        encoding = f"-an -c:v libx264 -preset ultrafast -tune zerolatency -pix_fmt yuv420p -g {self._key_interval}"
        output = "-f", "rtsp", "-rtsp_transport", "tcp", self._feed_url
        self._launch("ffmpeg", "-re", *self._input, *encoding.split(), *output)
        wait_for(lambda: "is publishing" in log.read_text(), 20)

    def _launch(self, *command):
        process = self._running.enter_context(subprocess.Popen(list(map(str, command)), **QUIET))
        self._running.callback(process.kill)


class MjpegServer(Server):
    """Sends `images` (arrays or JPEG bytes) round and round. Assign others, or set `silent`, at any time.

    `sent` has the wall-clock moment of each image sent, and `connections` counts the clients. `requests` has the
    first line of each request. `tls` is a PEM file of a key and its certificate. `pages` maps a path to
    bytes to serve, or to a URL to redirect to.
    """

    def __init__(self, images, rate=30, *, login=None, tls=None):
        super().__init__()
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/camera"
        self._tls = tls
        self.requests = []
        self.pages = {}
        self.images = images
        self.rate = rate
        self.login = login
        self.silent = False
        self.sent = []
        self.connections = 0

    def start(self):
        server = self._running.enter_context(ThreadingHTTPServer(("127.0.0.1", self.port), _MjpegHandler))
        if self._tls:
            serve_over_tls(server, self._tls)
        server.camera = self
        server.stopped = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._running.callback(server.shutdown)
        self._running.callback(server.stopped.set)


class _MjpegHandler(BaseHTTPRequestHandler):
    def parse_request(self):
        self.server.camera.requests.append(self.raw_requestline)
        return super().parse_request()

    def do_GET(self):
        camera = self.server.camera
        if camera.login:
            expected = "Basic " + base64.b64encode(":".join(camera.login).encode()).decode()
            if self.headers["Authorization"] != expected:
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
                return
        if page := camera.pages.get(self.path):
            self._send_page(page)
            return
        camera.connections += 1
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            self._send_images(camera)

    def _send_page(self, page):
        is_redirect = isinstance(page, str)
        self.send_response(302 if is_redirect else 200)
        self.send_header(*(("Location", page) if is_redirect else ("Content-Length", len(page))))
        self.end_headers()
        self.wfile.write(b"" if is_redirect else page)

    def _send_images(self, camera):
        began = time.monotonic()
        for count in itertools.count():
            image = camera.images[count % len(camera.images)]
            data = image if isinstance(image, bytes) else jpeg(image)
            if self.server.stopped.wait(max(began + count / camera.rate - time.monotonic(), 0)):
                return
            if not camera.silent:
                camera.sent.append(time.time())
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                self.wfile.write(head + data + b"\r\n")

    def log_message(self, *_):
        pass


def jpeg(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


class _ScriptedServer(Server):
    """Answers each connection with `answer(handler)`, which a subclass defines. `stopped` is set at the end."""

    def __init__(self):
        super().__init__()
        self.port = free_port()
        self.stopped = threading.Event()

    def start(self):
        script = self

        class Handler(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self):
                with contextlib.suppress(OSError):
                    script.answer(self)

        class Listener(socketserver.ThreadingTCPServer):
            allow_reuse_address = True
            daemon_threads = True

        self.stopped = threading.Event()
        server = self._running.enter_context(Listener(("127.0.0.1", self.port), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._running.callback(server.shutdown)
        self._running.callback(self.stopped.set)


def _request_head(handler):
    return "\n".join(iter(lambda: handler.rfile.readline().decode().strip(), ""))


class RawHttpServer(_ScriptedServer):
    """Sends `headers`, then the `chunks` a little apart, and hangs up. `connections` counts the clients."""

    def __init__(self, chunks, headers=b"", delay=0):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/camera"
        self.connections = 0
        self._chunks = chunks
        self._headers = headers
        self._delay = delay

    def answer(self, handler):
        _request_head(handler)
        self.connections += 1
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n" + self._headers + b"\r\n")
        self.stopped.wait(self._delay)
        for chunk in self._chunks:
            handler.wfile.write(chunk)
            self.stopped.wait(0.005)


class RtpCamera(_ScriptedServer):
    """An RTSP camera that sends a file's small H.264 packets in one burst, with its own timestamps from `first_stamp`.

    `tcp` is its answer to a request for TCP: "accept", "silence", "udp" (in the reply), "hang up", or a status.
    `transports` lists what clients asked for.
    """

    _SDP = "v=0\r\nc=IN IP4 127.0.0.1\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    def __init__(self, video, *, tcp="accept", first_stamp=0):
        super().__init__()
        self.url = f"rtsp://127.0.0.1:{self.port}/camera"
        self.transports = []
        self._tcp = tcp
        self._packets = []
        with av.open(str(video)) as container:
            for packet in container.demux(video=0):
                units = [unit for unit in re.split(b"\0?\0\0\1", bytes(packet)) if unit]
                for unit in units:
                    kind = 96 + 128 * (unit is units[-1])
                    stamp = (first_stamp + packet.pts) % 2**32
                    self._packets.append(struct.pack(">BBHII", 128, kind, len(self._packets), stamp, 1) + unit)

    def answer(self, handler):
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(("127.0.0.1", 0))
            while request := _request_head(handler):
                verb = request.split()[0]
                status = 200
                rest = "\r\n"
                if verb == "DESCRIBE":
                    rest = f"Content-Type: application/sdp\r\nContent-Length: {len(self._SDP)}\r\n\r\n{self._SDP}"
                elif verb == "SETUP":
                    status, transport = self._set_up(request, udp)
                    rest = f"Transport: {transport}\r\nSession: 1\r\n\r\n"
                if status == "hang up":
                    return
                number = re.search(r"CSeq: *(\d+)", request)[1]
                handler.wfile.write(f"RTSP/1.0 {status} -\r\nCSeq: {number}\r\n{rest}".encode())
                if verb == "PLAY":
                    self._play(handler, udp)

    def _set_up(self, request, udp):
        ports = re.search(r"client_port=(\d+)-\d+", request)
        self.transports.append("udp" if ports else "tcp")
        if ports:
            udp.connect(("127.0.0.1", int(ports[1])))
            return 200, f"RTP/AVP;unicast;{ports[0]};server_port={udp.getsockname()[1]}"
        if self._tcp == "udp":
            return 200, "RTP/AVP;unicast"
        return 200 if self._tcp in ("accept", "silence") else self._tcp, "RTP/AVP/TCP;unicast;interleaved=0-1"

    def _play(self, handler, udp):
        for packet in self._packets:
            if self.transports[-1] == "udp":
                udp.send(packet)
            elif self._tcp == "accept":
                handler.wfile.write(b"$\0" + len(packet).to_bytes(2) + packet)
