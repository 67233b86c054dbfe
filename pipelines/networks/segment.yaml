# yaml-language-server: $schema=../schema.json
# A segmenter's classes as a tint on the camera's picture. Class 0, the background, stays as it is.
#
# The model goes beside this file:
#   pip install torchvision onnx onnxscript
#   python -c "import torch, torchvision.models.segmentation as s; \
#     torch.onnx.export(s.lraspp_mobilenet_v3_large(weights='DEFAULT').eval(), (torch.zeros(1, 3, 288, 512),), 'lraspp.onnx')"
inputs:
  camera: {format: nv12, size: 1920x1080}
stages:
  - {name: rgb, op: color, to: rgb8}
  - {op: resize, size: 512x288}
  - {op: normalize, factor: 1/255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - {op: planar}
  - {op: infer, model: lraspp.onnx}
  - {name: classes, op: argmax, type: u8}
  - {name: shown, op: draw, in: [rgb, classes]}
outputs: {shown: out/segments.mp4}
