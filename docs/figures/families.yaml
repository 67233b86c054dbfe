# Makes the pictures of the families in stages.md. The stereo pair is in scikit-image's data folder.
#
#   pipeline-run families.yaml --input left=DATA/motorcycle_left.png --input right=DATA/motorcycle_right.png
inputs:
  photo: {format: rgb8, source: photo.jpg}
  left: {format: mono8, size: 741x500}
  right: {format: mono8, size: 741x500}
stages:
  - {name: small, op: resize, in: photo, size: 300x200, method: area}
  - {name: gray, op: color, to: mono8}

  - {name: map, op: color_matrix, in: small, matrix: [[0, 0, 1], [0, 1, 0], [1, 0, 0]]}
  - {name: stencil, op: sobel, in: gray, type: u8}
  - {name: gather, op: warp, in: small, matrix: [[1, 0.75, 0], [0, 1.2, 30], [0, 0.003, 1]], fill: 255}
  - {name: scatter, op: clahe, in: gray, clip: 6, tiles: 4x4}

  - {name: edges, op: canny, in: gray, low: 150, high: 400}
  - {op: distance, to: nonzero}
  - {name: mask, op: colormap, range: [0, 30]}

  - {name: spots, op: corners, in: gray, max: 60, min_distance: 10}
  - {name: features, op: draw, in: [small, spots]}

  - {op: stereo, in: [left, right], disparities: 64}
  - {op: colormap, range: [0, 64]}
  - {name: depth, op: resize, size: 300x200, method: area}

  - {name: last, op: previous, in: time, like: small}
  - {name: moved, op: warp, matrix: [[1, 0, 14], [0, 1, 0]]}
  - {name: time, op: expr, in: [small, moved], formula: "0.45 * small + 0.55 * moved", type: u8, format: rgb8}

  - {name: bright, op: threshold, in: gray, value: 200}
  - {op: blobs, min_area: 20}
  - {name: large, op: filter, where: "area > 100"}
  - {name: list, op: draw, in: [small, large]}
outputs:
  map: families/map.jpg
  stencil: families/stencil.jpg
  gather: families/gather.jpg
  scatter: families/scatter.jpg
  mask: families/mask.jpg
  features: families/features.jpg
  depth: families/depth.jpg
  time: families/time.jpg
  list: families/list.jpg
