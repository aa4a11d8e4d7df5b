defaults:
  - /noise/uniform@_here_
