# An open-field test: each animal's path, distance and speed in metres, and its time in the centre. See report.html.
#   engine run examples/arena.yaml
#   engine run examples/arena.yaml -i day1.mp4 -i day2.mp4       one table for both
# Add --web to click the floor's corners and draw the zones for your own arena, and then download the file.
extends: motion
nodes:
  tracker:
    params: {count: 3}            # none ever leaves, so they keep their ids when they touch

  world:
    params:
      points:                     # a place in fractions of the picture, and the same in metres
        - [0.15, 0.1, 0, 0]
        - [0.85, 0.1, 0.7, 0]
        - [0.85, 0.9, 0.7, 0.6]
        - [0.15, 0.9, 0, 0.6]

  counter:
    params:
      zones:
        centre: [[0.325, 0.3], [0.675, 0.3], [0.675, 0.7], [0.325, 0.7]]
