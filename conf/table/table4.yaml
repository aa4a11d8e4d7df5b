title: "PatchShuffle, Table 4: which layers to shuffle, on STL-10"
caption: >-
  ResNet-STL-10 with ε = 0.3. The code has a digit for the input and one for each of the four stages.
  The paper gives no training recipe.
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
  - id: grid
    seeds: 3
    planned: false
    says: On STL-10, PatchShuffle lowers the error.
    higher: {regularizer: none}
    lower: {regularizer: patchshuffle}
  - id: layers
    seeds: 3
    planned: false
    says: Shuffling more layers lowers it further (the two shortest codes against the two longest).
    higher: {regularizer.layers: ["10000", "11000"]}
    lower: {regularizer.layers: ["11110", "11111"]}
  - id: patches
    seeds: 3
    planned: false
    says: Larger patches lower it further (2x2 against 4x4 and 6x6).
    higher: {regularizer.patch: 2x2}
    lower: {regularizer.patch: [4x4, 6x6]}
  - id: headline
    seeds: 3
    family: headline
    paper_best_of: 15
    says: The paper's best setting, 4x4 patches in every layer, lowers the error.
    higher: {regularizer: none}
    lower: &best_setting {regularizer.patch: 4x4, regularizer.layers: "11111"}
  # A badly tuned baseline would flatter PatchShuffle.
  - id: best_baseline
    seeds: 3
    family: controls
    says: "Control: that setting also beats the best baseline of the readings without augmentation."
    higher: {regularizer: none}
    best_higher_of: [default, low_rate, decay, flatten]
    lower: *best_setting

# The paper gives no recipe. Each of these replaces one of our guesses.
variants:
  low_rate:
    caption: The learning rate starts at 0.01, not 0.1.
    settings: {recipe.lr: 0.01}
    planned_seeds: &three_each {grid: 3, layers: 3, patches: 3}
  decay:
    caption: The weight decay is 0.0008, which shrinks the weights as much as He et al.'s 64,000 steps would.
    settings: {recipe.weight_decay: 0.0008}
    planned_seeds: *three_each
  flatten:
    caption: The classifier takes the last maps without average pooling. The rate is 0.01, since it diverges at 0.1.
    settings: {+model.flatten: true, recipe.lr: 0.01}
    planned_seeds: *three_each
  augmented:
    caption: The images are padded by 12 pixels, cropped and mirrored.
    settings: {recipe.pad: 12, recipe.flip: true}
    planned_seeds: *three_each

# It keeps all the images and steps, since the baseline must have time to overfit.
quick:
  caption: Here it has one unit a stage, half the width and a first stride of 4, and its batches hold 64 images.
  cost: 16 runs a seed, 0.5 PFLOP.
  settings:
    model.depth: 10
    model.widths: [16, 32, 64, 128]
    model.stem_stride: 4
    recipe.steps: 8000
    recipe.batch_size: 64
  planned_seeds: {<<: *three_each, headline: 5, best_baseline: 5}
smoke:
  settings: {model.depth: 10, model.widths: [4, 4, 8, 8]}
