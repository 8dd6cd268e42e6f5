"""Finding and reading the kernels and noise patches that a user supplies."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MAX_SIDE = 101


@dataclass(frozen=True)
class Kernel:
    name: str
    scale: int | None  # From a name such as photo_kernel_x4.mat.
    weights: list[list[float]]


def load_kernels(path: Path) -> tuple[Kernel, ...]:
    files = _files(path, (".mat", ".npy"))
    tags = [re.findall(r"_x(\d+)(?=_|$)", file.stem.lower()) for file in files]
    return tuple(
        Kernel(file.name, int(tag[-1]) if tag else None, read_kernel(file).tolist())
        for file, tag in zip(files, tags, strict=True)
    )


def find_patches(path: Path) -> tuple[str, ...]:
    return tuple(str(file.resolve()) for file in _files(path, (".png",)))


def read_kernel(path: Path) -> np.ndarray:
    """The file's matrix, scaled to sum to 1."""
    from scipy.io import loadmat

    try:
        if path.suffix.lower() == ".npy":
            kernel = np.load(path, allow_pickle=False, mmap_mode="r")
        else:
            found = {name.lower(): value for name, value in loadmat(path).items() if not name.startswith("__")}
            if "kernel" not in found and len(found) != 1:
                raise ValueError("it has no variable named Kernel")
            kernel = found["kernel"] if "kernel" in found else found.popitem()[1]
        kernel = np.squeeze(kernel) if np.ndim(kernel) > 2 else np.asarray(kernel)
    except Exception as error:  # SciPy raises many types for a damaged file.
        raise ValueError(f"{path}: not a numeric .npy or MATLAB (up to -v7) kernel: {str(error)[:80]}.") from error
    if kernel.dtype.kind not in "fiu" or kernel.ndim != 2 or not 0 < max(kernel.shape) <= MAX_SIDE:
        raise ValueError(f"{path}: a kernel is a matrix of numbers, at most {MAX_SIDE} a side, not {kernel.shape}.")
    kernel = np.array(kernel, np.float64)
    if not np.isfinite(kernel).all() or kernel.sum() <= 0.1 * np.abs(kernel).sum():
        raise ValueError(f"{path}: a blur kernel's weights must be finite and mostly positive.")
    return kernel / kernel.sum()


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder.")
    visible = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    found = sorted(visible) if path.is_dir() else [path]
    if files := [file for file in found if file.suffix.lower() in suffixes and file.is_file()]:
        return files
    raise ValueError(f"{path}: found no {' or '.join(suffixes)} file.")
