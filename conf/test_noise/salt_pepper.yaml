defaults:
  - /noise/salt_pepper@_here_
