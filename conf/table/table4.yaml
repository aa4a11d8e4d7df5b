title: "PatchShuffle, Table 4: which layers to shuffle, on STL-10"
caption: >-
  ResNet-STL-10 with ε = 0.3. The code has a digit for the input and one for each of the four stages.
  The paper gives no training recipe; ours has no augmentation.
cost: 16 runs a seed, 32 PFLOP.
settings: {dataset: stl10, model: resnet_stl10, regularizer.epsilon: 0.3}
baseline: {regularizer: none}

grids:
  - axes: {regularizer: none}
    paper: [50.42]
  - axes:
      regularizer: patchshuffle
      regularizer.patch: [2x2, 4x4, 6x6]
      regularizer.layers: ["10000", "11000", "11100", "11110", "11111"]
    paper:
      - [47.49, 43.57, 40.66, 36.08, 35.07]
      - [45.85, 41.26, 37.26, 33.75, 33.16]
      - [43.04, 40.80, 36.99, 33.45, 33.19]

labels:
  regularizer: {name: "", values: {none: std-BP, patchshuffle: ""}}
  regularizer.patch: {name: Patch}
  regularizer.layers: {name: Layer code}
panels:
  - rows: [regularizer.patch]
    columns: [regularizer, regularizer.layers]
    plot: curves
    x: columns

claims:
  - says: On STL-10, PatchShuffle lowers the error.
    higher: {regularizer: none}
    lower: {regularizer: patchshuffle}
  - says: Shuffling more layers lowers it further (the two shortest codes against the two longest).
    higher: {regularizer.layers: ["10000", "11000"]}
    lower: {regularizer.layers: ["11110", "11111"]}
  - says: Larger patches lower it further (2x2 against 4x4 and 6x6).
    higher: {regularizer.patch: 2x2}
    lower: {regularizer.patch: [4x4, 6x6]}

# In a pilot of the baseline alone, this form fitted its images (loss 0.09) with 51% test error.
quick:
  caption: Here it has one unit a stage and half the width, and trains for 1,500 steps of 64 on 2,500 images.
  cost: 16 runs a seed, 0.4 PFLOP.
  settings:
    model.depth: 10
    model.widths: [16, 32, 64, 128]
    recipe.steps: 1500
    recipe.batch_size: 64
    dataset.train_size: 2500
smoke:
  settings: {model.depth: 10, model.widths: [4, 4, 8, 8]}
