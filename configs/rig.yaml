# One ball in 3-D, from three cameras that are not synchronised. With no input, they see a rendered room.
#   engine run configs/rig.yaml
# For a rig file of two cameras:
#   engine run configs/rig.yaml --set triangulate.rig=rig/rig.yaml --set camera_1.uri=0 --set camera_2.uri=1 --skip camera_3
# Each camera has its tracker beside it, so between machines only tracks cross the network:
#   engine run rig --mode live --process server --keys keys
#   engine run rig --mode live --process one --keys keys --set processes.server.address=tcp://studio:7100
processes:
  server:
    address: tcp://server:7100
nodes:
  camera_1: {type: video, process: one, params: {uri: "demo:room-1"}}
  camera_2: {type: video, process: two, params: {uri: "demo:room-2"}}
  camera_3: {type: video, process: three, params: {uri: "demo:room-3"}}

  tracker_1: {type: particle_filter, goes_with: camera_1, inputs: {frame: camera_1}, params: {method: ball}}
  tracker_2: {type: particle_filter, goes_with: camera_2, inputs: {frame: camera_2}, params: {method: ball}}
  tracker_3: {type: particle_filter, goes_with: camera_3, inputs: {frame: camera_3}, params: {method: ball}}

  triangulate:
    type: triangulate
    process: server
    inputs:                   # in the order of the rig's cameras, or under their names
      first: {from: tracker_1.tracks, take: each}
      second: {from: tracker_2.tracks, take: each}
      third: {from: tracker_3.tracks, take: each}
    params:
      rig: rigs/room.yaml     # `engine triangulate` makes one for your cameras

  path_table:
    type: csv_writer
    goes_with: triangulate
    inputs: {message: triangulate}
    params: {file: path3d.csv}

  publish:
    type: publish             # --set publish.address=osc://127.0.0.1:9000/ball
    goes_with: triangulate
    inputs: {message: triangulate}

  view:
    type: rig_view
    goes_with: triangulate
    inputs: {position: triangulate}

  window:
    type: display
    goes_with: view
    inputs: {frame: view}
