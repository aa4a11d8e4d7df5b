title: "PatchShuffle, Figure 2: shuffled images"
caption: Images of STL-10 (Coates, Lee and Ng), with every patch shuffled. A pixel's colours move together.
cost: Seconds, once STL-10 is downloaded.
settings: {dataset: stl10}
picture: {_target_: goodnoise.experiments.studies.network.pictures.shuffled, classes: 3, patches: [2x2, 4x4, 6x6, 8x8]}
