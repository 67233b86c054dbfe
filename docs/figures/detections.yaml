# Makes the README's picture, with the FastestDet detector. Its repository, github.com/dog-qiuqiu/FastestDet, has
# FastestDet.onnx and coco.names. `detect` knows no layout for this model, so the stages after `infer` decode its head.
inputs: {photo: {format: rgb8, source: photo.jpg}}
stages:
  - {op: color, to: bgr8}
  - {name: seen, op: resize, size: 352}
  - {op: normalize, factor: 1/255}
  - {op: planar}
  - {op: infer, model: FastestDet.onnx}
  - {op: reshape, shape: [85, 22, 22]}
  - {name: h, op: transpose, axes: [1, 2, 0]}
  - {op: slice, axis: 2, start: 5}
  - {name: best, op: reduce, fn: max, axis: 2}
  - {name: kind, op: argmax, in: slice, axis: 2}
  - name: rows
    op: expr
    in: [h, best, kind]
    formula:
      - 16 * (x + tanh(h[1])) - 176 * sigmoid(h[3])
      - 16 * (y + tanh(h[2])) - 176 * sigmoid(h[4])
      - 16 * (x + tanh(h[1])) + 176 * sigmoid(h[3])
      - 16 * (y + tanh(h[2])) + 176 * sigmoid(h[4])
      - pow(h[0], 0.6) * pow(best, 0.4)
      - kind
  - {name: flat, op: reshape, shape: [484, 6]}
  - {name: boxes, op: detect, in: [flat, seen], layout: boxes, score: 0.65, labels: coco.names}
  - {name: shown, op: draw, in: [photo, boxes], thickness: 3}
outputs: {shown: detections.jpg}
