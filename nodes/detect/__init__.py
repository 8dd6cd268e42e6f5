"""Neural detectors, from the ONNX files that their makers export. `network.Network` is the way in."""

DEFAULT_OVERLAP = 0.55
