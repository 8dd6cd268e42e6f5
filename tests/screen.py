"""A private X server for tests that open real windows."""

import ctypes
import os
import subprocess
from contextlib import contextmanager

import cv2
import numpy as np

from tests.pipelines import wait_for


@contextmanager
def virtual_screen(width=1600, height=1000):
    """Run Xvfb on a free display for the length of the block, and yield its `Screen`."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", f"{width}x{height}x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield Screen(f":{number}")
        finally:
            server.terminate()


class Screen:
    """Start programs with `env=screen.env`, then act on their windows as a user would."""

    def __init__(self, display):
        self.display = display
        self.env = os.environ | {"DISPLAY": display}

    def xdotool(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=30).stdout.strip()

    def window(self, title="Vision engine"):
        """The id of the visible window whose title matches this pattern, once there is one."""
        return wait_for(lambda: self.xdotool("search", "--onlyvisible", "--name", title)).split()[0]

    def press(self, window, key):
        self.xdotool("windowfocus", "--sync", window, "key", key)

    def drag(self, window, *points):
        """Press at the first point of the window, move through the others, and let go."""
        moves = [["mousemove", "--window", window, *point, "sleep", 0.05] for point in points]
        self.xdotool(*moves[0], "mousedown", 1, *(word for move in moves[1:] for word in move), "mouseup", 1)

    def picture(self, window):
        """What the window shows, as a BGR image."""
        png = subprocess.check_output(["import", "-silent", "-window", window, "png:-"], env=self.env, timeout=30)
        return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)

    def close(self, window):
        """Send what a window manager's close button sends, which xdotool cannot do without a manager."""
        x11 = ctypes.CDLL("libX11.so.6")
        x11.XOpenDisplay.restype = ctypes.c_void_p
        display = ctypes.c_void_p(x11.XOpenDisplay(self.display.encode()))
        protocols, delete = (x11.XInternAtom(display, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
        # XClientMessageEvent: type, serial, send_event, display, window, message_type, format, data.
        event = (ctypes.c_long * 24)(33, 0, 0, 0, int(window), protocols, 32, delete)
        x11.XSendEvent(display, ctypes.c_ulong(int(window)), 0, ctypes.c_long(0), event)
        x11.XCloseDisplay(display)
