name: spatial_dropout
epsilon: 0.1
layers: input
layer:
  _target_: torch.nn.Dropout2d
  p: ${..epsilon}
