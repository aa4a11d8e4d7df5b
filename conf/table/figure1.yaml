title: "PatchShuffle, Figure 1: a 4x4 matrix in 2x2 patches"
caption: Each patch is shuffled on its own, and may keep its order.
cost: Seconds.
picture: {_target_: goodnoise.experiments.studies.network.pictures.cartoon, size: 4, patch: 2}
