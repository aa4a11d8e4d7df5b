name: dropout
epsilon: 0.1
layers: stages
layer:
  _target_: torch.nn.Dropout
  p: ${..epsilon}
search:
  epsilon: tag(log,interval(0.02,0.5))
