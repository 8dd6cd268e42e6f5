# Show a zone's entries and occupancy in Home Assistant, through its MQTT broker. It appears there as a device.
#   engine run examples/home_assistant.yaml --set publish.address=mqtt://homeassistant.local/arena
# For people at a camera, extend `count` instead, remove `source` below, and add -i rtsp://CAMERA/STREAM.
extends: motion
mode: live
nodes:
  source:
    params: {loop: true}

  counter:
    params:
      zones:
        middle: [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]

  publish:
    params:
      address: mqtt://127.0.0.1/arena     # with a login: mqtt://NAME:${MQTT_PASSWORD}@HOST/arena
      home_assistant: true
