# For stereo.launch.py: depth and the left camera's feature tracks, from the raw images of two grey cameras.
inputs: {left: {}, right: {}}
stages:
  - {each: [left, right], stages: [{name: $each_straight, op: rectify}]}
  - {name: disparity, op: stereo, in: [left_straight, right_straight]}
  - {name: tracks, op: track, in: left_straight, max: 200}
outputs: [tracks, disparity.depth]
