# Make super-resolution pairs from a video: HR/ and LR/ with equal names, as BasicSR reads them.
#   engine run configs/sr_pairs.yaml -i clip.mp4 --set degrader.recipe=real_esrgan --set degrader.drift=5
nodes:
  source:
    type: video
    params: {uri: "demo:basketball"}

  degrader:
    type: sr_degrader
    inputs: {frame: source}
    params: {recipe: dasr, scale: 4}    # one draw holds for the clip; --seed gives another

  HR:
    type: image_writer
    inputs: {frame: degrader.high}

  LR:
    type: image_writer
    inputs: {frame: degrader.low}

  records:
    type: jsonl_writer
    inputs: {message: degrader.record}
    params: {decimals: 17}              # every digit, so that a pair can be made again exactly
