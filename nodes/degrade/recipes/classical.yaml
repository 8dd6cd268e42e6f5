description: Gaussian blur, every s-th pixel, then Gaussian noise.
steps:
  - blur: {sigma: [0.2, s], anisotropic: {choice: [false, true]}, size: 25, border: wrap, stride: s}
  - noise: {sigma: [0, 25]}
