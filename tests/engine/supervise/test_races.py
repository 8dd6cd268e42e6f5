"""Races that strike only on a busy machine, each forced into its worst order."""

import asyncio
import json
import subprocess
from dataclasses import astuple

import psutil
import pytest
import zmq
import zmq.asyncio

from engine.supervise import protocol
from engine.supervise.launch import start_process
from engine.transport.monitor import monitored
from engine.transport.scratch import part_of, scratch_space
from engine.transport.sockets import LocalSockets
from tests.pipelines import free_port, logged, probe, run, running, wait_for, write


async def test_a_socket_that_outlives_its_monitor_does_not_freeze_the_others():
    context = zmq.asyncio.Context()
    try:
        dialler = context.socket(zmq.DEALER)
        dialler.reconnect_ivl = 1
        with monitored(dialler, zmq.EVENT_CONNECT_RETRIED) as events:
            dialler.connect(f"tcp://127.0.0.1:{free_port()}")
            await events.recv_multipart()
        await asyncio.sleep(0.1)  # The dialler goes on trying.
        inbox = context.socket(zmq.PULL)
        outbox = context.socket(zmq.PUSH)
        outbox.connect(f"tcp://127.0.0.1:{inbox.bind_to_random_port('tcp://127.0.0.1')}")
        await outbox.send(b"alive")
        assert await asyncio.wait_for(inbox.recv(), 30) == b"alive"
    finally:
        context.destroy(0)


async def test_a_shared_process_survives_a_run_that_ended_before_its_worker_began():
    endings = []
    with scratch_space(spawns=True) as whole, part_of(whole) as healthy:
        with part_of(whole) as refused:
            gone = refused.endpoint("0")
        supervisor = LocalSockets(healthy, "0")
        orders = [
            ["start", "refused", astuple(refused), "1", gone],
            ["end", "refused"],
            ["start", "healthy", astuple(healthy), "1", supervisor.address],
        ]
        child = start_process("shared", whole, whole.file("stacks", "0"), endings.append)
        child.stdin.write("".join(f"{json.dumps(order)}\n" for order in orders).encode())
        heard = asyncio.Queue()
        serving = asyncio.create_task(supervisor.serve(lambda *note: heard.put_nowait(protocol.read(*note))))
        kinds = [type(await asyncio.wait_for(heard.get(), 60)) for _ in range(3)]
        child.stdin.close()
        await asyncio.to_thread(wait_for, lambda: endings)
        serving.cancel()
        await asyncio.wait([serving])
        supervisor.close()
    assert kinds == [protocol.Hello, protocol.Report, protocol.Report]
    assert endings == ["exited with status 0"]


def opens_no_more_descriptors(process):
    counts = []
    for _ in range(30):
        counts.append(psutil.Process(process.pid).num_fds())
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.1)
    return min(counts[-5:]) <= max(counts[:15])


@pytest.mark.parametrize("first", ["camera", "server"])
def test_hosts_link_whichever_starts_first_and_waiting_leaks_no_descriptor(tmp_path, first):
    top = {"processes": {"server": {"address": f"tcp://127.0.0.1:{free_port()}"}}}
    nodes = {"source": probe("Count", process="camera"), "log": probe("Log", "source", "server")}
    config = write(tmp_path, top=top, **nodes)
    second = "server" if first == "camera" else "camera"
    with running(config, tmp_path / first, "--process", first) as early:
        assert "Waiting for" in early.stderr.readline()
        # On a busy machine it may still be starting, which opens some. A leak would never level off.
        assert any(opens_no_more_descriptors(early) for _ in range(3))
        assert run(config, tmp_path / second, "--process", second).returncode == early.wait(60) == 0
    assert logged(tmp_path / "server") == list(range(20))


def test_a_crash_while_a_shared_process_starts_costs_no_camera(tmp_path):
    crash = {"do_in": "open", "do": "die"}
    inputs = {"bad": {"middle": crash}, **{f"good{number}": "b" for number in range(psutil.cpu_count())}}
    nodes = {"source": probe("Camera", count=10**9), "middle": probe("Pass", "source"), "log": probe("Log", "middle")}
    out = tmp_path / "out"
    printed = tmp_path / "printed.txt"
    config = write(tmp_path, top={"inputs": inputs}, **nodes)
    with printed.open("w") as log, running(config, out, stderr=log) as process:
        wait_for(lambda: all(logged(out / name) for name in inputs if name != "bad"), 120)
        # A further crash during the stop is not recovered from, and is rightly reported for each camera in its process.
        said = printed.read_text()
        process.terminate()
        process.communicate(timeout=60)
    assert [name for name in inputs if f"{name}: error" in said] in ([], ["bad"]), said
