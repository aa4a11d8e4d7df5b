defaults:
  - /noise/gaussian@_here_
  - _self_

mean: 0.0  # the training noise keeps the paper's 0.5, which also brightens the image
