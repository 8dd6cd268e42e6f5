description: RealSR, with kernels and noise taken from real photos.
steps:
  - kernel: {border: symmetric, stride: s, offset: (s - 1) / 2}
  - noise: {kind: collected}
