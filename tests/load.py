"""Keeping every core busy, for `pytest --load`. Races between processes that an idle machine hides then show."""

import contextlib
import os
import subprocess
import sys

# Each ends by itself if the tests are killed, since it then gets another parent.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"


@contextlib.contextmanager
def busy_cores(per_core):
    with contextlib.ExitStack() as stack:
        for _ in range(per_core * os.cpu_count()):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN]))
            stack.callback(spinner.kill)
        yield
