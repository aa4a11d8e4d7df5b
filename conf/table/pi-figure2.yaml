title: "Positive-incentive Noise, Figure 2: three kinds of image noise"
caption: An image of STL-10 (Coates, Lee and Ng). Added noise is on the scale 0 to 1, and the sum is clipped.
cost: Seconds, once STL-10 is downloaded.
settings: {dataset: stl10}
picture:
  _target_: goodnoise.experiments.studies.network.pictures.noisy
  noises:
    salt_pepper: [{level: 0.1}, {level: 0.3}, {level: 0.5}]
    gaussian: [{mean: 0.0, sd: 0.5}, {mean: 0.5, sd: 0.0}, {mean: 0.5, sd: 0.5}]
    uniform: [{low: 0.0, high: 0.3}, {low: 0.0, high: 0.5}, {low: 0.0, high: 1.0}]
