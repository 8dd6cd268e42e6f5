# Detect people, cars and other things, follow each with an id, and count them.
#   engine run configs/count.yaml -i street.mp4
#   engine run configs/count.yaml -i street.mp4 --set detector.classes=person --set "counter.lines={door: [[0.5, 0], [0.5, 1]]}"
nodes:
  source:
    type: video
    params: {uri: 0}            # the default camera

  detector:
    type: detector
    inputs: {frame: source}
    params:
      model: hf:opencv/object_detection_yolox    # fetched on first use; or your own ONNX file
      classes: []               # such as [person, car]; none means all
      rate: 5                   # detections per second of video; the tracker follows the boxes in between
      threshold: 0.15           # low, since weak detections keep tracks going

  tracker:
    type: multi_tracker
    inputs:
      frame: source
      detections: {from: detector, take: fresh}    # live, no frame waits for the detector
    params:
      threshold: 0.3            # the score that begins a track

  counter:
    type: counter
    inputs: {tracks: tracker}
    params:
      # In fractions of the picture. With no line and no zone, whatever comes into the picture is counted.
      lines: {}                 # such as {door: [[0.5, 0], [0.5, 1]]}
      zones: {}                 # such as {queue: [[0, 0.5], [0.4, 0.5], [0.4, 1], [0, 1]]}

  track_table:
    type: csv_writer
    inputs: {message: tracker}
    params: {file: track.csv}

  event_table:
    type: csv_writer
    inputs: {message: counter.events}
    params: {file: events.csv}

  mot:
    type: mot_writer
    inputs: {tracks: tracker}
    params: {file: null}        # --set mot.file=mot.txt writes MOTChallenge text

  overlay:
    type: overlay
    inputs: {frame: source, tracks: tracker, places: counter.totals}
    params: {trail: 0.8}

  annotated:
    type: video_writer
    inputs: {frame: overlay}

  window:
    type: display
    inputs: {frame: overlay}
