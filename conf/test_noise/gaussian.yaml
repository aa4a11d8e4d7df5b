defaults:
  - /noise/gaussian@_here_
