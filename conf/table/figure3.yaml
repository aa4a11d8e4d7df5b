title: "PatchShuffle, Figure 3: the lowest error for each ε and each patch size"
caption: Drawn from the runs of Table 1, which use ResNet-110-Modified on CIFAR-10.
runs_of: table1
lowest_over: [regularizer.patch, regularizer.epsilon]
panels:
  - title: Lowest over the patch sizes
    where: {regularizer.patch: [min, null]}
    rows: [regularizer.epsilon]
    columns: [regularizer]
    plot: curves
  - title: Lowest over ε
    where: {regularizer.epsilon: [min, null]}
    rows: [regularizer.patch]
    columns: [regularizer]
    plot: curves
labels:
  regularizer: {name: "", values: {none: std-BP, patchshuffle: PatchShuffle}}
  regularizer.epsilon: {name: ε}
  regularizer.patch: {name: Patch}
