title: "PatchShuffle, Table 2: architectures and training-set sizes on CIFAR-10"
caption: >-
  Patches are 2x2 and ε is 0.05. PreAct shuffles the images and every residual unit; the others, the images.
cost: 12 ResNet-110 runs and 2 of NIN a seed, 190 PFLOP. Two are Table 1's.
settings: {dataset: cifar10}
baseline: {regularizer: none}

grids:
  - axes: {model: nin, dataset.train_size: 50000, regularizer: &both [none, patchshuffle]}
    paper: &nin [10.43, 10.09]
  - axes: {model: resnet110_preact, dataset.train_size: 50000, regularizer: *both}
    settings: {regularizer.layers: all}
    paper: &preact [6.37, 5.82]
  - axes:
      model: resnet110_modified
      dataset.train_size: [9000, 15000, 24000, 40000, 50000]
      regularizer: *both
    paper: &modified [[22.12, 18.20], [14.26, 13.76], [9.83, 9.64], [7.17, 6.66], [6.33, 5.66]]

labels:
  model:
    name: Model
    values: {nin: NIN, resnet110_preact: ResNet-110-PreAct, resnet110_modified: ResNet-110-Modified}
  dataset.train_size: {name: Training images}
  regularizer: {values: {none: std-BP, patchshuffle: PatchShuffle}}
panels:
  - {title: Architectures, where: {dataset.train_size: 50000}, rows: [model], columns: [regularizer]}
  - &sizes
    title: Training-set sizes
    where: {model: resnet110_modified}
    rows: [dataset.train_size]
    columns: [regularizer]
    plot: curves

claims:
  - id: architectures
    seeds: 3
    says: Across the three architectures, PatchShuffle lowers the error.
    higher: {dataset.train_size: 50000, regularizer: none}
    lower: {dataset.train_size: 50000, regularizer: patchshuffle}
  - &any_size
    id: sizes
    seeds: 3
    says: Across the training-set sizes, PatchShuffle lowers the error.
    higher: {model: resnet110_modified, regularizer: none}
    lower: {model: resnet110_modified, regularizer: patchshuffle}
  - id: smallest
    seeds: 3
    says: It gains more on the smallest training set than on the others.
    higher:
      - {dataset.train_size: 9000, regularizer: none}
      - {model: resnet110_modified, dataset.train_size: &larger [15000, 24000, 40000, 50000], regularizer: patchshuffle}
    lower:
      - {dataset.train_size: 9000, regularizer: patchshuffle}
      - {model: resnet110_modified, dataset.train_size: *larger, regularizer: none}
  - &scarce
    id: scarce
    seeds: 5
    family: headline
    paper_best_of: 5
    says: On the smallest training set, PatchShuffle lowers the error.
    higher: {dataset.train_size: 9000, regularizer: none}
    lower: {dataset.train_size: 9000, regularizer: patchshuffle}

medium:
  caption: Here the ResNets have 20 layers, and every network takes a quarter of the steps.
  cost: 12 ResNet-20 runs and 2 of NIN a seed, 16 PFLOP. Two are Table 1's.
  settings: {model.depth: 20}
  labels:
    model: {name: Model, values: {nin: NIN, resnet110_preact: ResNet-20-PreAct, resnet110_modified: ResNet-20-Modified}}
    dataset.train_size: {name: Training images}
    regularizer: {values: {none: std-BP, patchshuffle: PatchShuffle}}

# In a pilot of the baseline alone, NIN's own form stayed at chance on so short a schedule.
quick:
  caption: >-
    Here the training sets are a fiftieth of the paper's, whose numbers stand beside them. The ResNets have
    8 layers and train for 3,000 steps of 64 images. NIN trains for 2,000 steps of 32, from He et al.'s weights,
    at a quarter of its rate and without its last ReLU.
  cost: 12 ResNet-8 runs and 2 of NIN a seed, 0.3 PFLOP. Two are Table 1's.
  settings: {model.depth: 8, recipe.steps: 3000, recipe.batch_size: 64}
  grids:
    - axes: {model: nin, dataset.train_size: 1000, regularizer: *both}
      settings:
        {+model.he_init: true, +model.last_relu: false, recipe.steps: 2000, recipe.batch_size: 32, recipe.lr: 0.025}
      paper: *nin
    - axes: {model: resnet110_preact, dataset.train_size: 1000, regularizer: *both}
      settings: {regularizer.layers: all}
      paper: *preact
    - axes: {model: resnet110_modified, dataset.train_size: [180, 300, 480, 800, 1000], regularizer: *both}
      paper: *modified
  labels:
    model: {name: Model, values: {nin: NIN, resnet110_preact: ResNet-8-PreAct, resnet110_modified: ResNet-8-Modified}}
    dataset.train_size: {name: Training images}
    regularizer: {values: {none: std-BP, patchshuffle: PatchShuffle}}
  panels:
    - {title: Architectures, where: {dataset.train_size: 1000}, rows: [model], columns: [regularizer]}
    - *sizes
  claims:
    - id: architectures
      seeds: 3
      says: Across the three architectures, PatchShuffle lowers the error.
      higher: {dataset.train_size: 1000, regularizer: none}
      lower: {dataset.train_size: 1000, regularizer: patchshuffle}
    - *any_size
    - id: smallest
      seeds: 3
      says: It gains more on the smallest training set than on the others.
      higher:
        - {dataset.train_size: 180, regularizer: none}
        - {model: resnet110_modified, dataset.train_size: &rest [300, 480, 800, 1000], regularizer: patchshuffle}
      lower:
        - {dataset.train_size: 180, regularizer: patchshuffle}
        - {model: resnet110_modified, dataset.train_size: *rest, regularizer: none}
    - <<: *scarce
      higher: {dataset.train_size: 180, regularizer: none}
      lower: {dataset.train_size: 180, regularizer: patchshuffle}
smoke:
  settings: {model.depth: 8}
