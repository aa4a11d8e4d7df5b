# Variational Positive-incentive Noise, as its authors' code trains: pixels from 0 to 1, and no augmentation.
name: variational_noise
steps: null
epochs: 200
batch_size: 256
lr: 0.1
optimizer: {_target_: torch.optim.SGD, fused: true}
momentum: 0.9
weight_decay: 0.0005
schedule:
  length: 1000
  shape: {_target_: goodnoise.experiments.training.optimizers.warmup_cosine, warmup: 0.0}
preprocessing: {subtract: 0, divide: 255}
pad: 0
flip: false
