description: MATLAB's imresize, as in the published benchmarks and ESRGAN.
steps:
  - resize: {method: matlab, round: true}
