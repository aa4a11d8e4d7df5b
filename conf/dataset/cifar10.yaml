# @package _global_
defaults:
  - override /model: resnet110_modified

dataset:
  name: cifar10
  train_size: null
  validation: 0.0
  pad: 4
  flip: true
  size: 32
  channels: 3
  classes: 10
  full_size: 50000
  reader: {_target_: goodnoise.experiments.data.formats.read_cifar10}
  files:
    - [cifar-10-batches-py/data_batch_1, c99cafc152244af753f735de768cd75f]
    - [cifar-10-batches-py/data_batch_2, d4bba439e000b95fd0a9bffe97cbabec]
    - [cifar-10-batches-py/data_batch_3, 54ebc095f3ab1f0389bbae665268c751]
    - [cifar-10-batches-py/data_batch_4, 634d18415352ddfa80567beed471001a]
    - [cifar-10-batches-py/data_batch_5, 482c414d41f54cd18b22e5b47cb7c3cb]
    - [cifar-10-batches-py/test_batch, 40351d587109b95175f43aff81a1287e]
  url: https://www.cs.toronto.edu/~kriz
  archives:
    - [cifar-10-python.tar.gz, c58f30108f718f92721af3b95e74349a]
