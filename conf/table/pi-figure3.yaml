title: "Positive-incentive Noise, Figure 3: noise on a share of STL-10's training images"
caption: >-
  LeNet-5, tested on clean images. Salt and pepper has level 0.3, Gaussian noise has mean and sd 0.5, and
  uniform noise runs from 0 to 1. The paper draws curves and prints no numbers.
cost: 58 LeNet-5 runs a seed, 0.8 PFLOP.
settings: {dataset: stl10, model: lenet5, measure: accuracy}
baseline: {noise.ratio: 0}

grids:
  - axes:
      noise: [salt_pepper, gaussian, uniform]
      noise.ratio:
        [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]

labels:
  noise: {values: {salt_pepper: Salt and pepper, gaussian: Gaussian, uniform: Uniform}}
  noise.ratio: {name: Noisy share p}
panels:
  - {rows: [noise.ratio], columns: [noise], plot: curves}

claims:
  - id: little
    seeds: 5
    planned: false
    says: A little image noise raises the accuracy (p of 0.1, 0.2 and 0.3 against none).
    higher: {noise.ratio: [0.1, 0.2, 0.3]}
    lower: {noise.ratio: 0}
  - id: lot
    seeds: 3
    planned: false
    says: A lot of it lowers the accuracy (p of 0.85 to 0.95 against none).
    higher: {noise.ratio: 0}
    lower: {noise.ratio: [0.85, 0.9, 0.95]}

variants:
  no_momentum:
    caption: SGD has no momentum, since the paper names none.
    settings: {recipe.momentum: 0}
    planned_seeds: {little: 5, lot: 3}
  fresh:
    caption: Whenever a batch takes an image, it gets new noise with probability p.
    settings: {noise.fresh: true}
    planned_seeds: {little: 5, lot: 3}

quick:
  caption: Here it trains for 20 epochs instead of 50.
  cost: 58 LeNet-5 runs a seed, 0.3 PFLOP.
  settings: {recipe.steps: 500}
