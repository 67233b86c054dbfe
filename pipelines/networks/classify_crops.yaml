# yaml-language-server: $schema=../schema.json
# A detector finds objects, and a classifier takes a closer look at the best eight.
#
# yolo.yaml says how to get the detector. The classifier and its labels go beside this file too:
#   pip install torchvision onnx onnxscript
#   python -c "import torch, torchvision.models as m; w = m.ResNet18_Weights.DEFAULT; \
#     torch.onnx.export(m.resnet18(weights=w).eval(), (torch.zeros(8, 3, 224, 224),), 'resnet18.onnx'); \
#     print(*w.meta['categories'], sep='\n', file=open('imagenet.txt', 'w'))"
inputs:
  camera: {format: nv12, size: 1920x1080}
stages:
  - {name: rgb, op: color, to: rgb8}
  - {op: letterbox, size: 640}
  - {name: scaled, op: normalize, factor: 1/255}
  - {name: seen, op: planar}
  - {name: head, op: infer, model: yolo11n.onnx}
  - {name: boxes, op: detect, layout: yolov8, labels: coco.txt, max: 8}
  - {op: crops, in: [rgb, boxes], size: 224, max: 8}
  - {op: normalize, factor: 1/255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - {op: planar}
  - {op: infer, model: resnet18.onnx}
  - {op: softmax}
  - {op: top_k, k: 1, labels: imagenet.txt}
  # `image` is the row of the box. The crops past the last box are black.
  - {name: kinds, op: filter, where: image < found, params: {found: {from: boxes.count}}}
outputs: {boxes: out/boxes.jsonl, kinds: out/kinds.jsonl}
