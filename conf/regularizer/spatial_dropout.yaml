name: spatial_dropout
epsilon: 0.1
layers: input
layer:
  _target_: torch.nn.Dropout2d
  p: ${..epsilon}
search:
  epsilon: tag(log,interval(0.02,0.3))
  layers: input,all
