"""Neural detectors, from the ONNX files that their makers export. `network.Network` is the way in."""

USUAL_OVERLAP = 0.55
