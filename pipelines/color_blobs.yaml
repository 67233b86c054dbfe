# yaml-language-server: $schema=schema.json
# Finds red and orange things, such as traffic cones, whatever the colour of the light.
#
#   pipeline-run pipelines/color_blobs.yaml --input camera=photo.jpg --set cones.min_area=500
inputs:
  camera: {format: rgb8, size: 1280x720, source: pattern}
stages:
  # An automatic white balance, which takes the scene to be grey on average.
  - {name: means, op: reduce, fn: mean}
  - name: balanced
    op: expr
    in: [camera, means]
    formula:
      - camera[0] * means[1] / max(means[0], 1)
      - camera[1]
      - camera[2] * means[1] / max(means[2], 1)
    type: u8
    format: rgb8

  - {name: hsv, op: color, to: hsv8}
  - {name: red, op: in_range, low: [170, 100, 60], high: [15, 255, 255]}   # The hue wraps round at 180.
  - {name: solid, op: median, size: 3}
  - {name: cones, op: blobs, min_area: 100, max: 32}
outputs:
  cones: out/cones.csv
  solid: out/mask.png
