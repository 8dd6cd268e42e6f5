# Find a basketball in a video, unaided, and show its path.
#   engine run configs/basketball.yaml               the built-in demo scene
#   engine run configs/basketball.yaml -i shot.mp4   your own clip
nodes:
  source:
    type: video
    params: {uri: "demo:basketball"}

  mask:
    type: hsv_mask
    inputs: {frame: source}

  tracker:
    type: particle_filter
    inputs: {frame: source, mask: mask}

  clusters:
    type: mst_clusters
    inputs: {cloud: tracker.cloud}

  track_table:
    type: csv_writer
    inputs: {message: tracker.tracks}
    params: {file: track.csv}

  cluster_table:
    type: csv_writer
    inputs: {message: clusters}
    params: {file: clusters.csv}

  trajectory:
    type: trajectory_plot
    inputs: {frame: source, tracks: tracker.tracks}

  overlay:
    type: overlay
    inputs: {frame: source, tracks: tracker.tracks, cloud: tracker.cloud, tree: clusters.tree}

  annotated:
    type: video_writer
    inputs: {frame: overlay}

  window:
    type: display
    inputs: {frame: overlay}
