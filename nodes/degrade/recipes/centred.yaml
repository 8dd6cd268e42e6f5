description: The classical model, with LR pixels centred on the HR pixels that they stand for. Quick enough for video.
steps:
  - blur: {sigma: [0.3 * s, 0.75 * s], anisotropic: {choice: [false, true]}, size: 21, stride: s, offset: (s - 1) / 2}
  - noise: {sigma: [0, 15]}
