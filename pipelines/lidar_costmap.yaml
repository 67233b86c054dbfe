# yaml-language-server: $schema=schema.json
# A lidar's scans to a costmap of 20 by 20 m, as Nav2's obstacle and inflation layers make it.
# For your own: --input "lidar=scans/*.bin" --input "pose=poses/*.npy", or --input lidar=run.mcap#/points
inputs:
  lidar: {columns: [x, y, z, intensity], capacity: 131072}
  pose: {source: calibration/lidar_pose.npy}   # 4x4, from the lidar's frame to the map's. This one is 0.5 m above the floor.
stages:
  - name: hits
    op: height_map
    in: lidar
    fn: count
    pose: {from: pose}   # Each scan has its own.
    z: [0.1, 2]   # Neither the floor nor what the robot passes under.
    origin: [-10, -10]
    resolution: 0.05
    size: 400
  - {name: lethal, op: expr, formula: "254 * (hits > 1)", type: u8}   # A lone return is noise.
  - {name: cost, op: inflate, inscribed_radius: 0.22, inflation_radius: 0.55}
outputs:
  cost: out/cost.png
