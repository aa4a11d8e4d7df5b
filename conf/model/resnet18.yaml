# @package _global_
defaults:
  - override /recipe: resnet_stl10

model:
  name: resnet18
  _target_: torchvision.models.resnet18
  stages: [layer1.*.conv1, layer2.*.conv1, layer3.*.conv1, layer4.*.conv1]
