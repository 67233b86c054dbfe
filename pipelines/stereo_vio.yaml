# yaml-language-server: $schema=schema.json
# The front end of visual-inertial odometry, for two grey cameras: a rectified pyramid, gradients and a corner score,
# and the left camera's feature tracks and depth.
inputs:
  left: {format: mono8, size: 752x480, calibration: calibration/left.yaml}
  right: {format: mono8, size: 752x480, calibration: calibration/right.yaml}
stages:
  - each: [left, right]   # These stages exist once for each camera.
    stages:
      - {name: $each_straight, op: rectify}
      - {name: $each_0, op: clahe, clip: 3, tiles: 8x8}
      - {name: $each_1, op: pyr_down}
      - {name: $each_2, op: pyr_down}
      - {name: $each_3, op: pyr_down}
      - {name: $each_gx, op: sobel, mode: x, in: $each_0}
      - {name: $each_gy, op: sobel, mode: y, in: $each_0}
      - name: $each_products
        op: expr
        in: {gx: $each_gx, gy: $each_gy}
        formula: [gx * gx, gx * gy, gy * gy]
      - {name: $each_structure, op: box, size: 3}
      - name: $each_corners   # Shi and Tomasi's score: the structure tensor's smaller eigenvalue.
        op: expr
        in: {s: $each_structure}
        formula: "(s[0] + s[2]) / 2 - sqrt((s[0] - s[2]) * (s[0] - s[2]) / 4 + s[1] * s[1])"
  - {name: tracks, op: track, in: left_0, max: 200, grid: 5x4}
  - {name: disparity, op: stereo, in: [left_straight, right_straight], disparities: 64}   # From 0.76 m away.
outputs: [left_0, left_1, left_2, left_3, left_gx, left_gy, left_corners,
          right_0, right_1, right_2, right_3, right_gx, right_gy, right_corners,
          tracks, disparity.depth]
