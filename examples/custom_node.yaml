# The ball pipeline, with a node of your own in place of its overlay.
#   engine run examples/custom_node.yaml [-i CLIP]
extends: ball
nodes:
  strobe:
    type: ./custom_node.py:Strobe
    inputs: {frame: source, track: tracker.track}
    params: {interval: 0.1}

  annotated:
    inputs: {frame: strobe}

  overlay: null
