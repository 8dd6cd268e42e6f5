# Send a coloured object's place to TouchDesigner, as the OSC addresses /ball/u, /ball/v and /ball/visible.
# There, add an OSC In CHOP and set its Network Port to 7000. Max, Pure Data and Unity take the same messages.
#   engine run examples/touchdesigner.yaml                                 a rendered ball
#   engine run examples/touchdesigner.yaml -i 0 --set source.loop=false --set mask.colour=green
extends: colour
mode: live
nodes:
  source:
    params: {uri: "demo:room-1", loop: true}

  mask:
    params: {colour: orange}

  channels:
    type: ./touchdesigner.py:ToChannels
    inputs: {track: tracker.track}

  publish:
    inputs: {message: channels}
    params: {address: "osc://127.0.0.1:7000/ball"}
