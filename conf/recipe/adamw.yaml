# AdamW, with a linear warm-up and then half a cosine wave.
name: adamw
steps: null
epochs: 30
batch_size: 64
lr: 0.001
optimizer: {_target_: torch.optim.AdamW}
weight_decay: 0.05
schedule:
  length: 1000
  shape: {_target_: goodnoise.experiments.training.optimizers.warmup_cosine, warmup: 0.1}
multipliers:
  - {parameters: "*.bias", decay: 0}
preprocessing: {subtract: mean, divide: 64}
pad: ${dataset.pad}
flip: ${dataset.flip}
