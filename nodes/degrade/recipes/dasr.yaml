description: DASR's general setting, with anisotropic blur, bicubic and noise.
steps:
  - blur: {sigma: [0.2, 4], anisotropic: true, size: 21}
  - resize: {method: matlab, border: replicate, clip: false}
  - noise: {sigma: [0, 25]}
