# yaml-language-server: $schema=../schema.json
# From a camera to boxes and an annotated video.
#
# The model and its labels go beside this file. Ultralytics' models are under the AGPL.
#   pip install ultralytics
#   yolo export model=yolo11n.pt format=onnx
#   python -c "from ultralytics import YOLO; print(*YOLO('yolo11n.pt').names.values(), sep='\n')" > coco.txt
#
# Then: pipeline-run yolo.yaml --input camera=drive.mp4
inputs:
  camera: {format: nv12, size: 1920x1080}
stages:
  - {name: rgb, op: color, to: rgb8}
  - {op: letterbox, size: 640}
  - {op: normalize, factor: 1/255}
  - {op: planar}
  - {op: infer, model: yolo11n.onnx}
  - {name: boxes, op: detect, layout: yolov8, labels: coco.txt, score: 0.25}
  - {name: shown, op: draw, in: [rgb, boxes]}
outputs: {boxes: out/boxes.jsonl, shown: out/shown.mp4}
