title: "PatchShuffle, Table 1: ε and patch size on CIFAR-10"
caption: ResNet-110-Modified, with PatchShuffle on the images.
cost: 31 ResNet-110 runs a seed, 385 PFLOP.
settings: {dataset: cifar10, model: resnet110_modified}
baseline: {regularizer: none}

grids:
  - axes: {regularizer: none}
    paper: [6.33]
  - axes:
      regularizer: patchshuffle
      regularizer.epsilon: [0.01, 0.05, 0.10, 0.15, 0.20, 0.30]
      regularizer.patch: [1x2, 2x2, 2x4, 3x3, 4x4]
    paper:
      - [6.10, 6.17, 6.26, 6.34, 6.40]
      - [6.05, 5.66, 5.84, 5.93, 6.06]
      - [6.01, 5.95, 6.08, 5.86, 5.93]
      - [6.25, 6.27, 5.99, 6.29, 6.10]
      - [6.16, 6.09, 6.32, 6.62, 6.22]
      - [6.08, 6.56, 6.83, 7.17, 6.86]

labels:
  regularizer: {name: "", values: {none: std-BP, patchshuffle: ""}}
  regularizer.epsilon: {name: ε}
  regularizer.patch: {name: Patch}
panels:
  - rows: [regularizer.epsilon]
    columns: [regularizer, regularizer.patch]
    minima: true
    plot: heatmap

# "Falls, then rises" is two claims each: one contrast of the ends with the middle would also hold for a
# curve that only falls. The paper reads the patch sizes off Figure 3's minima; pooled over ε, its own
# table has 1x2 ahead.
claims:
  - id: grid
    seeds: 3
    says: Over the whole grid, PatchShuffle lowers the error.
    higher: {regularizer: none}
    lower: {regularizer: patchshuffle}
  - id: epsilon_falls
    seeds: 3
    says: The error first falls as ε grows (0.01 against 0.05 to 0.2).
    higher: {regularizer.epsilon: 0.01}
    lower: {regularizer.epsilon: [0.05, 0.10, 0.15, 0.20]}
  - id: epsilon_rises
    seeds: 3
    says: The error then rises with ε (0.3 against 0.05 to 0.2).
    higher: {regularizer.epsilon: 0.30}
    lower: {regularizer.epsilon: [0.05, 0.10, 0.15, 0.20]}
  - id: patch_falls
    seeds: 3
    says: The error first falls as patches grow (1x2 against 2x2 to 3x3).
    higher: {regularizer.patch: 1x2}
    lower: {regularizer.patch: [2x2, 2x4, 3x3]}
  - id: patch_rises
    seeds: 3
    says: The error then rises with the patch size (4x4 against 2x2 to 3x3).
    higher: {regularizer.patch: 4x4}
    lower: {regularizer.patch: [2x2, 2x4, 3x3]}
  - id: headline
    seeds: 5
    family: headline
    paper_best_of: 30
    says: The paper's best setting, 2x2 patches at ε = 0.05, lowers the error.
    higher: {regularizer: none}
    lower: {regularizer.epsilon: 0.05, regularizer.patch: 2x2}

medium:
  caption: Here it has 20 layers, and a quarter of the steps.
  cost: 31 ResNet-20 runs a seed, 15 PFLOP.
  settings: {model.depth: 20}

# In a pilot of the baseline alone, this form fitted its images (loss 0.18) with 47% test error.
quick:
  caption: Here it has 8 layers, and trains for 3,000 steps of 64 on 1,000 images.
  cost: 31 ResNet-8 runs a seed, 0.4 PFLOP.
  settings: {model.depth: 8, recipe.steps: 3000, recipe.batch_size: 64, dataset.train_size: 1000}
smoke:
  settings: {model.depth: 8}
