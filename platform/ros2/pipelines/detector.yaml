# For detector.launch.py, which names the model and its labels. The camera's format and size come from its messages.
inputs: {camera: {}}
stages:
  - {name: picture, op: color, to: rgb8}
  - {name: square, op: letterbox, size: 640}
  - {name: scaled, op: normalize, factor: 1/255}
  - {name: planes, op: planar}
  - {name: head, op: infer, model: yolo11n.onnx}
  - {name: boxes, op: detect, layout: yolov8}
  - {name: shown, op: draw, in: [picture, boxes]}
outputs: [boxes, shown]
