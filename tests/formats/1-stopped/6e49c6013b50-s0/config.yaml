study:
  name: network
  _target_: goodnoise.experiments.config.network.NetworkExperiment
dataset:
  name: cifar10
  reader:
    _target_: goodnoise.experiments.data.formats.read_cifar10
  files:
  - - cifar-10-batches-py/data_batch_1
    - c99cafc152244af753f735de768cd75f
  - - cifar-10-batches-py/data_batch_2
    - d4bba439e000b95fd0a9bffe97cbabec
  - - cifar-10-batches-py/data_batch_3
    - 54ebc095f3ab1f0389bbae665268c751
  - - cifar-10-batches-py/data_batch_4
    - 634d18415352ddfa80567beed471001a
  - - cifar-10-batches-py/data_batch_5
    - 482c414d41f54cd18b22e5b47cb7c3cb
  - - cifar-10-batches-py/test_batch
    - 40351d587109b95175f43aff81a1287e
  package: null
  url: https://www.cs.toronto.edu/~kriz
  archives:
  - - cifar-10-python.tar.gz
    - c58f30108f718f92721af3b95e74349a
  fetcher: null
  optional: false
  generated: true
  path: null
  size: 32
  channels: 3
  classes: 10
  full_size: 50000
  train_size: null
  validation: 0.0
  pad: 4
  flip: true
precision: fp32
model:
  _target_: goodnoise.models.ResNet
  name: resnet110_modified
  stages:
  - stages.0.*.first_half
  - stages.1.*.first_half
  - stages.2.*.first_half
  compile_after: 300
  compile_parts:
  - stem
  - stages.*.*
  cuda_graph: null
  memory_gb: 4.0
  depth: 8
  widths:
  - 2
  - 2
  - 2
  preactivation: false
recipe:
  name: resnet_cifar
  steps: 6
  batch_size: 4
  lr: 0.1
  momentum: 0.9
  weight_decay: 0.0001
  schedule:
    length: 64000
    factors:
    - - 0
      - 0.1
    - - 400
      - 1.0
    - - 32000
      - 0.1
    - - 48000
      - 0.01
    gamma: 0.0
    power: 0.0
  multipliers: []
  preprocessing:
    subtract: mean
    divide: 64.0
    whiten: false
  pad: 4
  flip: true
regularizer: null
noise: null
seed: 0
