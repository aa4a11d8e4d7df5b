# For a pretrained model.
defaults:
  - adamw
  - _self_

name: finetune
epochs: 3
batch_size: 32
