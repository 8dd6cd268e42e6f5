"""Whether a window can be opened here."""

import ctypes
import os
import sys


def has_screen() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    if not os.environ.get("DISPLAY"):
        return False
    # DISPLAY outlives its server in old terminals and containers, and Qt aborts the process when it cannot connect.
    try:
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError:
        return False
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    connected = not xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return connected
