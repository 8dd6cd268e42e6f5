# Every kind of node in one graph, across four processes: find the ball, cluster the particles, cut the ball out,
# frame it for a phone, and degrade that picture as a small camera would.
#   engine run configs/showcase.yaml [-i shot.mp4] [--web]
nodes:
  source:
    type: video
    params: {uri: "demo:basketball"}

  mask:
    type: hsv_mask
    process: track
    inputs: {frame: source}
    params: {hue: [155, 17], saturation: [30, 255], value: [15, 255], size: 320, max_blobs: 0}

  tracker:
    type: particle_filter
    process: track
    inputs: {frame: source, mask: mask}

  clusters:
    type: mst_clusters
    process: track
    inputs: {cloud: tracker.cloud}

  refiner:
    type: grabcut
    process: draw
    inputs: {frame: source, tracks: tracker.tracks}
    params: {margin: 0.1}

  overlay:
    type: overlay
    process: draw
    inputs: {frame: source, tracks: tracker.tracks, cloud: tracker.cloud, tree: clusters.tree, segments: refiner}

  scorer:
    type: crop_scorer
    process: frame
    inputs: {frame: source, track: tracker}

  reframe:
    type: reframe
    process: frame
    inputs:
      frame: source
      track: tracker
      views: {from: scorer, take: latest}

  degrader:
    type: sr_degrader
    process: frame
    inputs: {frame: reframe}
    params: {enlarge: true}

  both:
    type: side_by_side
    inputs: {left: overlay, right: degrader.low}

  track_table:
    type: csv_writer
    inputs: {message: tracker.tracks}
    params: {file: track.csv}

  annotated:
    type: video_writer
    inputs: {frame: both}

  window:
    type: display
    inputs: {frame: both}
