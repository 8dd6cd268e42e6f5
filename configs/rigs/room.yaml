# The true cameras of the rendered room: demo:room-1, demo:room-2 and demo:room-3.
# Cameras that see one scene. A point X of the world is at rotation * (X - position) for a camera,
# and the camera's time t is offset + rate * t on the rig's clock.
version: 1
units: metres
upright: true  # whether +z is known to be up
cameras:
  - name: "first"
    position: [0.4, -3.8, 1.6]
    rotation:
      - [0.994505453, 0.104684785, 0.0]
      - [0.008193962, -0.077842634, -0.996931985]
      - [-0.10436361, 0.991454296, -0.078272708]
    error: 0.0  # pixels
    lens:
      model: pinhole
      size: [960, 540]
      focal_length: [760.0, 760.0]
      principal_point: [479.5, 269.5]
      distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
    clock:
      offset: 0.0
      rate: 1.0
      readout: 0.0
  - name: "second"
    position: [3.6, 1.2, 2.4]
    rotation:
      - [-0.316227766, 0.948683298, 0.0]
      - [0.264126811, 0.08804227, -0.960461132]
      - [-0.911173434, -0.303724478, -0.278414105]
    error: 0.0  # pixels
    lens:
      model: pinhole
      size: [960, 540]
      focal_length: [700.0, 700.0]
      principal_point: [479.5, 269.5]
      distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
    clock:
      offset: 0.0
      rate: 1.0
      readout: 0.0
  - name: "third"
    position: [-2.9, 2.6, 1.0]
    rotation:
      - [-0.667545016, -0.744569441, 0.0]
      - [0.057180664, -0.051265423, -0.997046753]
      - [0.742370543, -0.665573591, 0.076796953]
    error: 0.0  # pixels
    lens:
      model: pinhole
      size: [960, 540]
      focal_length: [800.0, 800.0]
      principal_point: [479.5, 269.5]
      distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
    clock:
      offset: 0.0
      rate: 1.0
      readout: 0.0
