description: RealSR, with kernels and noise taken from real photos.
cleanup: 2
steps:
  - kernel: {border: symmetric, stride: s, offset: (s - 1) / 2}
  - noise: {kind: collected}
