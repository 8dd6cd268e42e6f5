"""A Ray cluster for tests, on hosts that have no route out."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.hosts import hosts
from tests.pipelines import running

RAY = str(Path(sys.executable).with_name("ray"))
QUICK_TO_NOTICE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 2000,
    "health_check_failure_threshold": 3,
}


class Cluster:
    """The head has the resource `head`, and each machine that joins has `worker`."""

    def __init__(self, machines, home):
        self.head, self.worker, self.spare = machines
        self.address = f"{self.head.ip}:6379"
        self.home = home
        self.scratch = home / "scratch"
        self.scratch.mkdir()
        # Without this file the head asks cloud metadata addresses who it is, even with usage statistics off.
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.env = os.environ | {"HOME": str(home), "TMPDIR": str(self.scratch), "RAY_USAGE_STATS_ENABLED": "0"}

    def start_head(self):
        make_token = [*self.head.prefix, RAY, "get-auth-token", "--generate"]
        subprocess.run(make_token, env=self.env, check=True, capture_output=True)
        options = "--head", "--include-dashboard=false", f"--temp-dir={self.home}/ray"
        self._start(self.head, "head", *options, f"--system-config={json.dumps(QUICK_TO_NOTICE)}")

    def join(self, machine):
        self._start(machine, "worker", f"--address={self.address}")

    def running(self, config, out, *arguments, address=None, **options):
        arguments = "--ray", address or self.address, *arguments
        return running(config, out, *arguments, prefix=self.head.prefix, env=self.env | {"TERM": "xterm"}, **options)

    def run(self, config, out, *arguments, **options):
        """The exit status and what was said."""
        with self.running(config, out, *arguments, **options) as driver:
            said = driver.communicate(timeout=300)[1]
        return driver.returncode, said

    def leftovers(self):
        return list(self.scratch.glob("vision-engine-*"))

    def _start(self, machine, resource, *options):
        command = [*machine.prefix, RAY, "start", f"--node-ip-address={machine.ip}", "--num-cpus=2", *options]
        command += [f"--resources={json.dumps({resource: 4})}", "--object-store-memory=80000000"]
        # A file, since Ray's daemons would hold a pipe open.
        with (log := self.home / f"{machine.ip}.log").open("w") as output:
            done = subprocess.run(command, env=self.env, stdout=output, stderr=output, timeout=120)
        assert done.returncode == 0, log.read_text()


@contextlib.contextmanager
def two_machines():
    """A head and a worker, with a spare machine that has not joined."""
    # Directly in /tmp, because Ray's socket paths are long.
    with tempfile.TemporaryDirectory(dir="/tmp") as home, hosts(3) as machines:
        cluster = Cluster(machines, Path(home))
        cluster.start_head()
        cluster.join(cluster.worker)
        yield cluster
