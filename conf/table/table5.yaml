title: "PatchShuffle, Table 5: LeNet on MNIST under noise and occlusion"
caption: >-
  Every test set is polluted. The paper does not say where or how strongly it shuffles on MNIST; we use its
  default of the input alone, 2x2 patches and ε = 0.05.
cost: 22 LeNet runs a seed, 0.2 PFLOP.
settings: {dataset: mnist}
baseline: {regularizer: none}

grids:
  - axes:
      noise: none
      test_noise: salt_pepper
      test_noise.level: [0.1, 0.3, 0.5, 0.7, 0.9]
      regularizer: [none, patchshuffle]
    paper: [[11.78, 2.67], [48.72, 24.15], [78.41, 54.67], [88.88, 75.61], [90.24, 87.37]]
  - settings: &as_the_test_set
      noise.level: ${test_noise.level}
    axes:
      noise: salt_pepper
      test_noise: salt_pepper
      test_noise.level: [0.1, 0.3, 0.5, 0.7, 0.9]
      regularizer: [none, patchshuffle]
    paper: [[1.44, 1.17], [3.32, 2.67], [10.02, 8.39], [37.34, 28.85], [83.87, 76.26]]
  - settings: *as_the_test_set
    axes:
      noise: occlusion
      test_noise: occlusion
      test_noise.level: [0.05, 0.10, 0.15, 0.20, 0.25]
      regularizer: [none, patchshuffle]
    paper: [[4.55, 4.40], [11.40, 10.77], [22.83, 20.97], [36.26, 33.12], [51.04, 47.58]]

labels:
  test_noise.level: {name: Level τ}
  noise: {values: {none: clean training, salt_pepper: polluted training}}
  regularizer: {values: {none: std-BP, patchshuffle: PatchShuffle}}
panels:
  - title: Salt and pepper
    where: {test_noise: salt_pepper}
    rows: [test_noise.level]
    columns: [noise, regularizer]
    plot: curves
  - title: Occlusion, polluted training
    where: {test_noise: occlusion}
    rows: [test_noise.level]
    columns: [regularizer]
    plot: curves

claims:
  - id: clean
    seeds: 5
    planned: false
    says: Trained on clean digits, PatchShuffle has less error under salt-and-pepper noise.
    higher: {noise: none, regularizer: none}
    lower: {noise: none, regularizer: patchshuffle}
  - &salt_pepper
    id: salt_pepper
    seeds: 5
    planned: false
    says: Trained and tested with salt-and-pepper noise, PatchShuffle has less error.
    higher: {noise: salt_pepper, regularizer: none}
    lower: {noise: salt_pepper, regularizer: patchshuffle}
  - &occlusion
    id: occlusion
    seeds: 5
    planned: false
    says: Trained and tested with occlusion, PatchShuffle has less error.
    higher: {noise: occlusion, regularizer: none}
    lower: {noise: occlusion, regularizer: patchshuffle}

variants:
  stages:
    caption: In this variant it shuffles after both convolution stages instead.
    settings: {regularizer.layers: "011"}
    planned_seeds: {clean: 3, salt_pepper: 3, occlusion: 3}
  fresh:
    caption: In this variant a training image gets new noise whenever a batch takes it.
    settings: {noise.fresh: true}
    claims: [*salt_pepper, *occlusion]  # clean training has no noise to draw
    planned_seeds: {salt_pepper: 3, occlusion: 3}

quick:
  caption: 1,000 steps instead of 10,000.
  cost: 22 LeNet runs a seed, 0.02 PFLOP.
