# @package _global_
defaults:
  - override /recipe: finetune

model:
  name: timm
  _target_: goodnoise.models.pretrained.timm_model
  arch: resnet18.a1_in1k
  pretrained: true  # or false, or a file of weights
  scale_to: auto  # or the size to which the model scales its input
  stages: auto

# With any recipe, images are normalised as they were when the model was pretrained.
recipe:
  preprocessing: {subtract: auto, divide: auto, whiten: false}
