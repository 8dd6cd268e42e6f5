description: BSRGAN's two-round variant, with Poisson and speckle noise.
steps:
  - one_of:
      - steps:
          - &blur
            one_of:
              - blur: {variance: [0, 4 + s], anisotropic: true, size: [7, 25]}
              - blur: {sigma: [0, 2 + 0.2 * s], size: [7, 25]}
          - &rescale
            resize:
              factor: {choice: [[1, 2], [0.5 / s, 1], 1], weights: [0.2, 0.7, 0.1]}
              method: &method {choice: [bilinear, bicubic, area]}
          - &noises
            shuffle:
              - &gaussian
                one_of:
                  - noise:
                      sigma: &sigma {choice: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25]}
                      colour: &colour {choice: [independent, grey]}
                    weight: 0.8
                  - noise: {sigma: 25, colour: correlated}
                    weight: 0.2
              - &poisson
                noise: {kind: poisson, levels: {log: [100, 10000]}, colour: *colour}
                probability: 0.1
              - &speckle
                probability: 0.1
                one_of:
                  - noise: {kind: speckle, sigma: *sigma, colour: *colour}
                    weight: 0.8
                  - noise: {kind: speckle, sigma: 25, colour: correlated}
                    weight: 0.2
          - &jpeg
            jpeg: {quality: [30, 95]}
          - *blur
          - *rescale
          - *noises
      - shuffle: [*blur, *rescale, *gaussian, *poisson, *speckle, *jpeg, *blur, *rescale, *gaussian, *poisson, *speckle]
  - resize: {method: *method}
  - *jpeg
