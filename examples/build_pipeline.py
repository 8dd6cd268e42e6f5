"""Build a pipeline in Python, with the tracker in a process of its own, and read its results with asyncio.

python examples/build_pipeline.py [CLIP]
"""

import asyncio
import sys

import engine
from nodes import ParticleFilter, Shots, Video


async def main(uri: str) -> None:
    pipeline = engine.Pipeline()
    source = pipeline.add("source", Video(uri=uri))
    tracker = pipeline.add("tracker", ParticleFilter(), frame=source, process="tracking")
    shots = pipeline.add("shots", Shots(), frame=source, tracks=tracker.tracks, pan=tracker.pan)
    async for shot in engine.stream(pipeline, shots.shot):
        print(f"Shot {shot.shot}, at {shot.release_time:.1f} s: {shot.outcome}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "demo:basketball"))
