# The basketball pipeline in three processes, joined by ZeroMQ. It writes the same bytes as in one.
#   engine run configs/distributed.yaml -i shot.mp4
nodes:
  source:
    type: video
    process: read
    params: {uri: "demo:basketball"}

  mask:
    type: hsv_mask
    process: track
    inputs: {frame: source}
    params:
      hue: [155, 17]
      saturation: [30, 255]
      value: [15, 255]
      size: 320
      max_blobs: 0

  tracker:
    type: particle_filter
    process: track
    inputs: {frame: source, mask: mask}
    params:
      method: evidence
      particles: 256
      size: 640
      coast: 0.5

  clusters:
    type: mst_clusters
    process: track
    inputs: {cloud: tracker.cloud}

  track_table:
    type: csv_writer
    process: write
    inputs: {message: tracker.tracks}
    params: {file: track.csv}

  cluster_table:
    type: csv_writer
    process: write
    inputs: {message: clusters}
    params: {file: clusters.csv}

  flight_table:
    type: flight_writer
    process: write
    inputs: {tracks: tracker.tracks}

  trajectory:
    type: trajectory_plot
    process: write
    inputs: {frame: source, tracks: tracker.tracks}
    params: {flights: true}

  refiner:
    type: grabcut
    process: write
    inputs: {frame: source, tracks: tracker.tracks}
    params: {margin: 0.1}     # the tracker's box may cut off an edge of the object

  overlay:
    type: overlay
    process: write
    inputs: {frame: source, tracks: tracker.tracks, cloud: tracker.cloud, tree: clusters.tree, segments: refiner}

  annotated:
    type: video_writer
    process: write
    inputs: {frame: overlay}

  window:
    type: display
    process: write
    inputs: {frame: overlay}
