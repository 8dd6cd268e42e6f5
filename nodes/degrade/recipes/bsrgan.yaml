description: BSRGAN's shuffled blur, downsampling, noise and JPEG.
steps:
  - one_of:
      - weight: 0.75
        shuffle: &operations
          - &blur
            one_of:
              - blur: {variance: [0, 4 + s], anisotropic: true, size: [7, 25]}
              - blur: {sigma: [0, 2 + 0.2 * s], size: [7, 25]}
          - *blur
          - ordered: true
            one_of:
              - resize: {divisor: [1, 2 * s], method: &method {choice: [bilinear, bicubic, area]}}
                weight: 0.75
              - blur: {sigma: [0.1, 0.6 * s], size: 25, stride: s, offset: (s - 1) / 2}
                weight: 0.25
          - resize: {method: *method}
            ordered: true
          - one_of:
              - noise:
                  sigma: {choice: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25]}
                  colour: {choice: [independent, grey]}
                weight: 0.8
              - noise: {sigma: 25, colour: correlated}
                weight: 0.2
          - jpeg: {quality: [30, 95]}
            probability: 0.9
      - weight: 0.25
        only_at_scale: 4
        s: 2
        steps:
          - resize: {factor: 0.5, method: {choice: [*method, matlab]}}
          - shuffle: *operations
  - jpeg: {quality: [30, 95]}
