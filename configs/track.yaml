# Follow any object from a box. Drag the box in the window, or give it in pixels of the first frame:
#   engine run configs/track.yaml -i clip.mp4
#   engine run configs/track.yaml -i clip.mp4 --set "tracker.box=[120,80,60,90]"
nodes:
  source:
    type: video
    params: {uri: "demo:basketball"}

  tracker:
    type: particle_filter
    inputs: {frame: source}
    params: {method: object}

  track_table:
    type: csv_writer
    inputs: {message: tracker.tracks}
    params: {file: track.csv}

  trajectory:
    type: trajectory_plot
    inputs: {frame: source, tracks: tracker.tracks}

  overlay:
    type: overlay
    inputs: {frame: source, tracks: tracker.tracks, cloud: tracker.cloud}

  annotated:
    type: video_writer
    inputs: {frame: overlay}

  window:
    type: display
    inputs: {frame: overlay, tracks: tracker.tracks}
    params: {tracker: tracker}    # a dragged box goes to this node
