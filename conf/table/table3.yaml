title: "PatchShuffle, Table 3: SVHN"
caption: PatchShuffle on the images, with 2x2 patches and ε = 0.05. No augmentation, and no extra split.
cost: 2 ResNet-110 runs and 2 of Plain-SVHN a seed, 26 PFLOP.
settings: {dataset: svhn}
baseline: {regularizer: none}

grids:
  - axes:
      model: [plain_svhn, resnet110_modified]
      regularizer: [none, patchshuffle]
    paper: [[6.24, 5.85], [4.73, 4.11]]

labels:
  model: {name: Model, values: {plain_svhn: Plain-SVHN, resnet110_modified: ResNet-Modified}}
  regularizer: {values: {none: std-BP, patchshuffle: PatchShuffle}}
panels:
  - {rows: [model], columns: [regularizer]}

claims:
  - id: svhn
    seeds: 3
    says: On SVHN, PatchShuffle lowers the error.
    higher: {regularizer: none}
    lower: {regularizer: patchshuffle}

medium:
  caption: Here both schedules are a quarter as long, and the ResNet has 20 layers instead of 110.
  cost: 2 ResNet-20 runs and 2 of Plain-SVHN a seed, 1.3 PFLOP.
  settings: {model.depth: 20}
quick:
  caption: Here both schedules are a tenth as long, and the ResNet has 14 layers instead of 110.
  cost: 2 ResNet-14 runs and 2 of Plain-SVHN a seed, 0.4 PFLOP.
  settings: {model.depth: 14}
smoke:
  settings: {model.depth: 8}
