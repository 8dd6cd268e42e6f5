"""Machines for tests: network namespaces on a bridge, with no route out. Needs root, iproute2 and nftables."""

import contextlib
import os
import secrets
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from engine.transport.keys import SHARED, make_keys
from tests import pipelines

PORT = 7100

UNPLUG = """
table bridge {port} {{
    chain cable {{ type filter hook forward priority 0; iifname "{port}" drop; oifname "{port}" drop; }}
}}
"""


def _run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(command)}: {done.stderr}"
    return done.stdout


@dataclass(frozen=True)
class Host:
    name: str
    ip: str
    switch: str
    port: str

    @property
    def prefix(self):
        """Put before a command to run it on this host. The command keeps the process id."""
        return ("ip", "netns", "exec", self.name)

    def cut(self):
        """Lose every packet to and from this host at the switch, so that neither end is told."""
        _run("ip", "netns", "exec", self.switch, "nft", "-f", "-", text=UNPLUG.format(port=self.port))

    def mend(self):
        _run("ip", "netns", "exec", self.switch, "nft", "delete", "table", "bridge", self.port)

    def pids(self):
        return [int(pid) for pid in _run("ip", "netns", "pids", self.name).split()]

    def kill(self):
        """End everything that runs on this host at once, as a power cut would."""
        while pids := self.pids():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)


@contextlib.contextmanager
def hosts(count):
    """A list of `count` hosts that reach each other and nothing else. They share this machine's files."""
    switch = f"engine-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as undo:
        _run("ip", "netns", "add", switch)
        undo.callback(_run, "ip", "netns", "delete", switch)
        _run("ip", "-n", switch, "link", "add", "name", "switch", "up", "type", "bridge")
        made = [Host(f"{switch}-{n}", f"10.77.0.{n}", switch, f"port{n}") for n in range(1, count + 1)]
        for host in made:
            _run("ip", "netns", "add", host.name)
            undo.callback(_run, "ip", "netns", "delete", host.name)
            undo.callback(host.kill)
            _run("ip", "-n", switch, "link", "add", host.port, "type", "veth", "peer", "eth0", "netns", host.name)
            _run("ip", "-n", switch, "link", "set", host.port, "master", "switch", "up")
            _run("ip", "-n", host.name, "address", "add", f"{host.ip}/24", "dev", "eth0")
            _run("ip", "-n", host.name, "link", "set", "eth0", "up")
            _run("ip", "-n", host.name, "link", "set", "lo", "up")
        yield made


def host_probe(name, inputs=None, process=None, **params):
    """As `pipelines.probe`, for a node of host_probes.py."""
    kind = f"{Path(__file__).with_name('host_probes.py')}:{name}"
    return pipelines.probe(name, inputs, process, **params) | {"type": kind}


class Deployment(contextlib.ExitStack):
    """A host for each named process, and keys. Those in `listeners` get an address."""

    def __init__(self, folder, *processes, listeners=("server",)):
        super().__init__()
        self.folder = Path(folder)
        self.keys = Path(folder) / "keys"
        self.outs = {}
        make_keys(self.keys, [SHARED])
        self.hosts = dict(zip(processes, self.enter_context(hosts(len(processes))), strict=True))
        self.addresses = {name: f"tcp://{self.hosts[name].ip}:{PORT}" for name in listeners}

    def start(self, process, config, *arguments, keys=None, **options):
        """Run one process on its host, with a new output folder, which `outs` then names."""
        out = self.outs[process] = self.folder / f"{process}-{secrets.token_hex(4)}"
        arguments += ("--headless", "--process", process, "--keys", keys or self.keys)
        arguments += tuple(f"--set=processes.{name}.address={at}" for name, at in self.addresses.items())
        options |= {"prefix": self.hosts[process].prefix, "stdout": subprocess.DEVNULL}
        with out.with_suffix(".log").open("w") as log:
            return self.enter_context(pipelines.running(config, out, *arguments, stderr=log, **options))

    def said(self, process):
        return self.outs[process].with_suffix(".log").read_text()

    def arrivals(self):
        """What the server's node `log` has written in its latest run."""
        return pipelines.lines(self.outs["server"] / "log.jsonl")
