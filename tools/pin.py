"""Print constraints.txt for the environment that runs this: python tools/pin.py > constraints.txt"""

from importlib.metadata import distributions

_UNPINNED = ("pip", "setuptools", "vision-engine", "nvidia", "cuda", "triton")

print("# The versions that CI tests. Rebuild with tools/pin.py.")
versions = {package.name.lower(): package.version.partition("+")[0] for package in distributions()}
versions["opencv-python-headless"] = versions["opencv-python"]
for name, version in sorted(versions.items()):
    if not name.startswith(_UNPINNED):
        print(f"{name}=={version}")
