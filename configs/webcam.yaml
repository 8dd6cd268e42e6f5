# Track anything at a camera. Drag a box or click on it; r resets, m shows the mask, s saves the target.
#   engine run configs/webcam.yaml
#   engine run configs/webcam.yaml -i 1 --set tracker.target=runs/earlier/target.npz
mode: auto
nodes:
  source:
    type: video
    params: {uri: 0}              # the default camera

  tracker:
    type: particle_filter
    inputs: {frame: source}
    params: {method: object}

  publish:
    type: publish
    inputs: {message: tracker.track}

  track_table:
    type: csv_writer
    inputs: {message: tracker.tracks}
    params: {file: track.csv}

  refiner:
    type: grabcut                 # only the overlay uses it
    inputs: {frame: source, tracks: tracker.tracks}

  overlay:
    type: overlay
    inputs: {frame: source, tracks: tracker.tracks, cloud: tracker.cloud, mask: tracker.mask, segments: refiner}

  annotated:
    type: video_writer            # a live run is recorded only with --set annotated.segment=SECONDS
    inputs: {frame: overlay}

  window:
    type: display
    inputs: {frame: overlay, tracks: tracker.tracks}
    params: {tracker: tracker}    # boxes, clicks and keys go to this node
