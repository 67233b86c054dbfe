# For costmap.launch.py: a lidar's scans to a cost map of 20 by 20 m, around the origin of the frame that `pose` leads to.
inputs:
  lidar: {columns: [x, y, z], capacity: 262144}
  pose: {type: f32, shape: [4, 4]}
stages:
  - {name: hits, op: height_map, in: lidar, fn: count, pose: {from: pose}, z: [0.1, 2],
     origin: [-10, -10], resolution: 0.05, size: 400}
  - {name: lethal, op: expr, formula: "254 * (hits > 1)", type: u8}
  - {name: cost, op: inflate, inscribed_radius: 0.22, inflation_radius: 0.55}
outputs: [cost]
