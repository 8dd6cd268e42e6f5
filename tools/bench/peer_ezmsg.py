"""A chain of processes over ezmsg: RESULT HOPS WIDTH HEIGHT COUNT"""

import itertools
import sys
from collections.abc import AsyncGenerator
from pathlib import Path

import ezmsg.core as ez
import numpy as np
from ezmsg.core.graphserver import GraphServer

from tools.bench.meter import Meter, fresh_images

# For each link, as many as the engine has under way over one hop. The default of 32 takes 400 MB at 1080p.
BUFFERS = 8


class Job(ez.Settings):
    result: Path
    width: int
    height: int
    count: int


class Fresh(ez.Unit):
    SETTINGS = Job
    OUTPUT = ez.OutputStream(np.ndarray, num_buffers=BUFFERS)

    @ez.publisher(OUTPUT)
    async def produce(self) -> AsyncGenerator:
        for image in fresh_images(self.SETTINGS.width, self.SETTINGS.height, self.SETTINGS.count):
            yield self.OUTPUT, image


class Relay(ez.Unit):
    INPUT = ez.InputStream(np.ndarray)
    OUTPUT = ez.OutputStream(np.ndarray, num_buffers=BUFFERS)

    @ez.subscriber(INPUT)
    @ez.publisher(OUTPUT)
    async def forward(self, image: np.ndarray) -> AsyncGenerator:
        yield self.OUTPUT, image


class Sink(ez.Unit):
    SETTINGS = Job
    INPUT = ez.InputStream(np.ndarray)

    async def initialize(self) -> None:
        self._meter = Meter(self.SETTINGS.result)

    @ez.subscriber(INPUT)
    async def take(self, image: np.ndarray) -> None:
        self._meter.take(image)
        if len(self._meter.times) == self.SETTINGS.count:
            self._meter.save()
            raise ez.NormalTermination


def main() -> None:
    hops, width, height, count = map(int, sys.argv[2:])
    job = Job(Path(sys.argv[1]), width, height, count)
    units = [Fresh(job), *(Relay() for _ in range(hops - 1)), Sink(job)]
    # A server of its own: by default ezmsg joins whichever one is running.
    server = GraphServer()
    server.start(("127.0.0.1", 0))
    try:
        ez.run(
            components={f"N{index}": unit for index, unit in enumerate(units)},
            connections=[(before.OUTPUT, after.INPUT) for before, after in itertools.pairwise(units)],
            process_components=units,
            graph_address=server.address,
        )
    finally:
        server.stop()


if __name__ == "__main__":
    main()
