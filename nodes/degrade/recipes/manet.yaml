description: MANet's six patterns of spatially varying blur.
steps:
  - varying_blur: {pattern: [1, 6], least: 0.175 * s, most: 2.5 * s, block: 40, stride: s, offset: (1 - s) / 2}
