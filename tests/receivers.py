"""Real receivers of results, on loopback. Each can be stopped and started again at the same `url`.

`envelopes` holds what a receiver has got so far.
"""

import contextlib
import getpass
import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
import tty
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.pipelines import free_port, wait_for
from tests.servers import QUIET, Server, serve_over_tls


class Broker(Server):
    """mosquitto, and a subscriber to every topic whose session outlasts a restart.

    `login` is the (user, password) that the `url` needs, and `tls` a PEM file of a key and its certificate.
    """

    def __init__(self, folder, *, login=None, tls=None):
        super().__init__()
        self.port = free_port()
        self._own_port = free_port()
        self.url = f"{'mqtts' if tls else 'mqtt'}://127.0.0.1:{self.port}/shop"
        self.messages = []
        self._config = folder / "mosquitto.conf"
        lines = ["per_listener_settings true", f"user {getpass.getuser()}"]
        lines += ["persistence true", f"persistence_location {folder}/"]
        lines += [f"listener {self._own_port} 127.0.0.1", "allow_anonymous true"]
        lines += [f"listener {self.port} 127.0.0.1", f"allow_anonymous {'false' if login else 'true'}"]
        if login:
            subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", *login], check=True)
            lines.append(f"password_file {folder / 'passwords'}")
        if tls:
            lines += [f"certfile {tls}", f"keyfile {tls}"]
        self._config.write_text("\n".join(lines) + "\n")

    @property
    def envelopes(self):
        return [json.loads(payload) for payload in self.payloads("shop")]

    def payloads(self, topic):
        return [message.payload.decode() for message in self.messages if message.topic == topic]

    def latest(self):
        """The last payload of each topic, without those that were cleared."""
        payloads = {message.topic: message.payload.decode() for message in self.messages}
        return {topic: payload for topic, payload in payloads.items() if payload}

    def start(self):
        search_path = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        broker = subprocess.Popen(["mosquitto", "-c", self._config], env=search_path, **QUIET)
        self._running.enter_context(broker)
        subscribed = threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, "subscriber", clean_session=False)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.reconnect_delay_set(0.05, 0.05)
        client.connect_async("127.0.0.1", self._own_port)
        client.loop_start()
        self._running.callback(client.loop_stop)
        self._running.callback(client.disconnect)
        self._running.callback(broker.terminate)
        assert subscribed.wait(20)


class WebhookServer(Server):
    """It answers with the `statuses` in turn, and then with 204, each after `delay` seconds."""

    def __init__(self, statuses=(), *, delay=0, tls=None):
        super().__init__()
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"
        self.statuses = list(statuses)
        self.delay = delay
        self.requests = []
        self._tls = tls

    @property
    def envelopes(self):
        return [request.envelope for request in self.requests if request.status == 204]

    def start(self):
        server = self._running.enter_context(HTTPServer(("127.0.0.1", self.port), _WebhookHandler))
        if self._tls:
            serve_over_tls(server, self._tls)
        server.hook = self
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._running.callback(server.shutdown)


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server.hook
        envelope = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = hook.statuses.pop(0) if hook.statuses else 204
        time.sleep(hook.delay)
        hook.requests.append(SimpleNamespace(path=self.path, headers=self.headers, envelope=envelope, status=status))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class _Reader(Server):
    """Reads a descriptor on a thread, and empties it before it stops."""

    def __init__(self):
        super().__init__()
        self.chunks = []

    def _read_from(self, descriptor):
        stopping = threading.Event()

        def read():
            while (is_ready := select.select([descriptor], [], [], 0.02)[0]) or not stopping.is_set():
                if is_ready:
                    self.chunks.append(os.read(descriptor, 1 << 16))

        thread = threading.Thread(target=read, daemon=True)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(stopping.set)


class UdpReceiver(_Reader):
    """`chunks` are its datagrams."""

    def __init__(self, scheme="udp", prefix=""):
        super().__init__()
        self.port = free_port()
        self.url = f"{scheme}://127.0.0.1:{self.port}{prefix}"

    @property
    def envelopes(self):
        return list(map(json.loads, self.chunks))

    def start(self):
        receiver = self._running.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        receiver.bind(("127.0.0.1", self.port))
        self._read_from(receiver.fileno())


class SerialDevice(_Reader):
    """A pseudo-terminal behind a fixed name, as udev gives one to a USB device."""

    def __init__(self, folder):
        super().__init__()
        self._link = folder / "arduino"
        self.url = f"serial:{self._link}?baud=115200"

    @property
    def envelopes(self):
        return [json.loads(line) for line in b"".join(self.chunks).split(b"\n")[:-1] if line]

    def start(self):
        device, port = os.openpty()
        self._running.callback(os.close, device)
        self._running.callback(os.close, port)
        tty.setraw(port)
        self._link.symlink_to(os.ttyname(port))
        self._running.callback(self._link.unlink)
        self._read_from(device)


class MediaServer(Server):
    """mediamtx, which takes a stream by any of `urls` and plays it as `rtsp://`. `login` is a publisher's."""

    def __init__(self, folder, *, login=None, tls=None):
        super().__init__()
        ports = {scheme: free_port() for scheme in ("rtsp", "rtmp", "srt", "rtsps", "rtmps")}
        self.urls = {scheme: f"{scheme}://127.0.0.1:{port}/live" for scheme, port in ports.items()}
        self.urls["srt"] = f"srt://127.0.0.1:{ports['srt']}?streamid=publish:live"
        self._log = folder / "mediamtx.log"
        self._config = folder / "mediamtx.yml"
        user, password = login or ("any", "")
        settings = dict.fromkeys(("api", "metrics", "pprof", "playback", "hls", "webrtc"), False)
        settings |= {f"{scheme}Address": f"127.0.0.1:{port}" for scheme, port in ports.items()}
        settings |= {"logDestinations": ["file"], "logFile": str(self._log)}
        settings |= {"rtspTransports": ["tcp"], "paths": {"all_others": {}}}
        settings["authInternalUsers"] = [
            {"user": user, "pass": password, "permissions": [{"action": "publish"}]},
            {"user": "any", "permissions": [{"action": "read"}]},
        ]
        for scheme in ("rtsp", "rtmp") if tls else ():
            settings |= {f"{scheme}Encryption": "optional"}
            settings |= {f"{scheme}ServerKey": str(tls), f"{scheme}ServerCert": str(tls)}
        self._config.write_text(json.dumps(settings))

    def log(self):
        """Since the last start."""
        return self._log.read_text()

    def has_stream(self, path="live"):
        return f"is publishing to path '{path}'" in self.log()

    @contextlib.contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        yield
        self._process.send_signal(signal.SIGCONT)

    def start(self):
        self._log.write_text("")
        self._process = self._running.enter_context(subprocess.Popen(["mediamtx", self._config], **QUIET))
        self._running.callback(self._process.kill)
        wait_for(lambda: "[SRT]" in self.log(), 20)


@contextlib.contextmanager
def stopped(server):
    server.stop()
    yield
    server.start()
