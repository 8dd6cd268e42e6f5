"""Print constraints.txt for the environment that runs this: python -m tools.pin > constraints.txt"""

from importlib.metadata import distributions

_UNPINNED = ("pip", "setuptools", "vision-engine", "nvidia", "cuda", "triton")
# The last releases with a wheel for macOS 14. An install of wheels only takes the newest in the range that has one.
_FLOORS = {"opencv-python": "5.0.0.93", "opencv-python-headless": "5.0.0.93"}

print("# The versions that CI tests. Rebuild with tools/pin.py.")
versions = {package.name.lower(): package.version.partition("+")[0] for package in distributions()}
versions["opencv-python-headless"] = versions["opencv-python"]
for name, version in sorted(versions.items()):
    if not name.startswith(_UNPINNED):
        print(f"{name}>={_FLOORS[name]},<={version}" if name in _FLOORS else f"{name}=={version}")
