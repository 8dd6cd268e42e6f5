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
    params:
      # The colours that the ball may have. Keep them broad: the tracker narrows them to this ball.
      hue: [155, 17]          # OpenCV units; low > high wraps through red. A tennis ball is [25, 45]
      saturation: [30, 255]
      value: [15, 255]
      size: 320               # half the tracker's size, which is how the tracker reads it
      max_blobs: 0            # the tracker needs only the pixels

  tracker:
    type: particle_filter
    inputs: {frame: source, mask: mask}
    params:
      method: evidence        # or centroid, the classic filter that follows the mask's largest blob
      particles: 256          # more are slower and no more accurate
      size: 640               # longer side of the analysed picture; raise it for a very small ball
      coast: 0.5              # seconds for which a hidden ball is predicted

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

  flight_table:
    type: flight_writer
    inputs: {tracks: tracker.tracks}

  trajectory:
    type: trajectory_plot
    inputs: {frame: source, tracks: tracker.tracks}
    params: {flights: true}

  refiner:
    type: grabcut             # only the overlay uses it
    inputs: {frame: source, tracks: tracker.tracks}
    params: {margin: 0.1}     # the tracker's box may cut off an edge of the object

  overlay:
    type: overlay
    inputs: {frame: source, tracks: tracker.tracks, cloud: tracker.cloud, tree: clusters.tree, segments: refiner}

  annotated:
    type: video_writer
    inputs: {frame: overlay}

  window:
    type: display
    inputs: {frame: overlay}
