defaults:
  - /noise/occlusion@_here_
