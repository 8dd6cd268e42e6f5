"""A program for the window tests: plays endless flat frames, and prints the number of each one that is done.

Arguments: the node's options as JSON. A line on standard input stops the run from outside.
"""

import itertools
import json
import sys
import threading
import time

import numpy as np

from engine import Frame
from engine.testing import Harness
from nodes.display.node import Display

with Harness(Display, **json.loads(sys.argv[1])) as harness:
    stopping = harness.node.context.stopping
    threading.Thread(target=lambda: (sys.stdin.buffer.raw.read(1), stopping.set()), daemon=True).start()
    for index in itertools.count():
        harness.step(frame=Frame(np.full((300, 800, 3), (index % 256, 100, 200), np.uint8), index, index / 30))
        print(index, flush=True)
        if stopping.is_set():
            break
        time.sleep(0.01)
print("asked to stop" if harness.stopped else "was stopped")
