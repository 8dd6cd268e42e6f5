"""Loads the product once, and forks a process for each request of `warm.py`. It ends with its standard input."""

import atexit
import contextlib
import fcntl
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import socket
import subprocess
import sys
import tempfile

import cv2
import huggingface_hub.constants
import numba

import engine
import nodes
from engine.contract.spec import spec_of
from engine.graph.registry import installed_types
from engine.kit.plugins import load_class
from tests.pipelines import ROOT
from tests.warm import WarmPopen

# These run when imported, or need an extra.
LEFT_OUT = ("__main__", ".spawned", ".reaper", ".fitting", ".estimate")


def load():
    cv2.setNumThreads(0)  # Its threads would not survive a fork.
    for package in engine, nodes:
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not any(part in found.name for part in LEFT_OUT):
                getattr(importlib.import_module(found.name), "warm_up", int)()
    for method in "evidence", "ball", "colour":
        nodes.ParticleFilter(method=method).__enter__().close()
    for kind in nodes.HsvMask, nodes.MstClusters:
        kind().__enter__().close()
    for name in installed_types():
        spec_of(load_class(installed_types()[name], ROOT, engine.Node))
    gc.collect()
    gc.freeze()


def serve(listener):
    """Returns only in a child, with its request. The asker is told the child's id, and later its wait status."""
    children = {}
    while True:
        for ready in select.select([0, listener, *children], [], [])[0]:
            if ready == 0:
                os._exit(0)
            if ready in children:
                pid, asker = children.pop(ready)
                os.close(ready)
                tell(asker, os.waitpid(pid, 0)[1])
                asker.close()
                continue
            asker = listener.accept()[0]
            request, streams, *_ = socket.recv_fds(asker, 1 << 20, 8)
            pid = os.fork()
            if not pid:
                for each in listener, asker, *(other for _, other in children.values()):
                    each.close()
                passed, *launch = json.loads(request)
                numbers = [0, 1, 2, *passed]
                spares = [fcntl.fcntl(stream, fcntl.F_DUPFD, max(numbers) + 1) for stream in streams]
                for descriptor in *streams, *children:
                    os.close(descriptor)
                for number, spare in zip(numbers, spares, strict=True):
                    os.dup2(spare, number)
                    os.close(spare)
                return launch
            for stream in streams:
                os.close(stream)
            children[os.pidfd_open(pid)] = pid, asker
            tell(asker, pid)


def tell(asker, number):
    with contextlib.suppress(OSError):  # It was killed.
        asker.send(b"%d" % number)


def become(arguments, folder, variables, cores, is_apart):
    os.sched_setaffinity(0, cores)
    if is_apart:
        os.setpgid(0, 0)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    # The server's own object remembers whether the server's output was seekable.
    sys.stdout = open(1, "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors, closefd=False)  # noqa: SIM115
    tempfile.tempdir = None
    subprocess.Popen = WarmPopen
    for reads_the_environment in nodes.vision.inference, huggingface_hub.constants:
        importlib.reload(reads_the_environment)
    numba.core.config.reload_config()
    cv2.setNumThreads(-1)
    sys.path[:1] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    match arguments:
        case "-c", program, *rest:
            sys.argv[:] = "-c", *rest
            exec(program, {"__name__": "__main__"})
        case "-m", *rest:
            sys.argv[:] = rest
            runpy.run_module(rest[0], run_name="__main__")
        case _:
            sys.argv[:] = arguments
            runpy.run_path(arguments[0], run_name="__main__")


@atexit.register
def leave():
    """Last of all. Taking so many modules apart would cost more than most tests do."""
    sys.stdout.flush()
    os._exit(status)


status = 1
load()
try:
    become(*serve(socket.socket(fileno=int(sys.argv[1]))))
    status = 0
except SystemExit as ending:
    status = ending.code or 0
