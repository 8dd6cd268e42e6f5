# Follow whatever moves before a fixed camera, with no model and no thresholds, and report where it went.
#   engine run configs/motion.yaml                                       a rendered arena with three mice
#   engine run configs/motion.yaml -i mice.mp4 --set tracker.count=2     if no animal ever leaves
#   engine run configs/motion.yaml -i 0 --web                            a webcam; mark the floor there for metres
extends: count
nodes:
  source:
    params: {uri: "demo:arena"}

  detector:
    type: background
    goes_with: source           # it samples a file ahead, so it runs where the file is
    params: null

  tracker:
    inputs: {mask: detector, detections: null}
    params:
      count: null               # the number of animals, if none ever leaves; they then keep their ids
      coast: 3                  # otherwise, the seconds for which a hidden object keeps its id

  counter:
    params: {follow: false}     # the camera is fixed

  report:
    type: arena_report
    goes_with: tracker
    inputs: {frame: source, tracks: tracker, positions: world, events: counter.events, places: counter.totals}
