description: Real-ESRGAN's two rounds of blur, resize, noise and JPEG, with ringing.
steps:
  - sharpen: {amount: 0.5, sigma: 8, threshold: 10}

  - one_of:
      - &sinc
        weight: 0.1
        one_of:
          - {weight: 3, sinc: {size: [7, 11], cutoff: [pi / 3, pi]}}
          - {weight: 5, sinc: {size: [13, 21], cutoff: [pi / 5, pi]}}
      - weight: 0.63
        blur:
          <<: &gaussian {size: [7, 21], anisotropic: {choice: [false, true], weights: [45, 25]}}
          sigma: [0.2, 3]
      - weight: 0.135
        blur:
          <<: &generalized
            shape: generalized
            size: [7, 21]
            anisotropic: &seldom {choice: [false, true], weights: [12, 3]}
            beta: {choice: [[0.5, 1], [1, 4]]}
          sigma: [0.2, 3]
      - weight: 0.135
        blur:
          <<: &plateau {shape: plateau, size: [7, 21], anisotropic: *seldom, beta: {choice: [1, [1, 2]]}}
          sigma: [0.2, 3]
  - resize:
      factor: {choice: [[1, 1.5], [0.15, 1], 1], weights: [0.2, 0.7, 0.1]}
      method: &method {choice: [bilinear, bicubic, box]}
      exact_step: true
      clip: false
  - one_of:
      - noise: {sigma: [1, 30], colour: &colour {choice: [independent, grey], weights: [0.6, 0.4]}}
      - noise: {kind: poisson, gain: [0.05, 3], colour: *colour}
  - &jpeg
    jpeg: {quality: [30, 95], codec: simulated}

  - probability: 0.8
    one_of:
      - *sinc
      - {weight: 0.63, blur: {<<: *gaussian, sigma: [0.2, 1.5]}}
      - {weight: 0.135, blur: {<<: *generalized, sigma: [0.2, 1.5]}}
      - {weight: 0.135, blur: {<<: *plateau, sigma: [0.2, 1.5]}}
  - resize:
      factor: {choice: [[1, 1.2], [0.3, 1], 1], weights: [0.3, 0.4, 0.3]}
      of: lr
      method: *method
      clip: false
  - one_of:
      - noise: {sigma: [1, 25], colour: *colour}
      - noise: {kind: poisson, gain: [0.05, 2.5], colour: *colour}
  - shuffle:
      - *jpeg
      - steps:
          - resize: {method: *method, clip: false}
          - sinc: {size: [7, 21], cutoff: [pi / 3, pi]}
            probability: 0.8
