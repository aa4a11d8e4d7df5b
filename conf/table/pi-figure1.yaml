title: "Positive-incentive Noise, Figure 1: a busy and a plain image"
caption: >-
  The paper shows two pictures and no numbers. Ours are the test images of STL-10 (Coates, Lee and Ng) whose
  neighbouring pixels differ most and least. The entropy is that of LeNet-5's predicted class, so it estimates
  Eq. 8 only as well as that network is calibrated. Chance is 2.30 nats.
cost: One LeNet-5 run a seed, which is Figure 3's without noise.
settings: {dataset: stl10, model: lenet5}
grids:
  - axes:
      measure: [entropy_busiest, entropy_plainest, entropy_busy_tenth, entropy_plain_tenth]
picture: {_target_: goodnoise.experiments.studies.network.pictures.busy_and_plain}

labels:
  measure:
    name: Test images
    values:
      entropy_busiest: the busiest
      entropy_plainest: the plainest
      entropy_busy_tenth: the busiest tenth
      entropy_plain_tenth: the plainest tenth
panels:
  - rows: [measure]

claims:
  - id: busy
    seeds: 3
    planned: false
    says: The label of a busy image is more uncertain than that of a plain one.
    higher: {measure: entropy_busy_tenth}
    lower: {measure: entropy_plain_tenth}

quick:
  caption: Here it trains for 20 epochs instead of 50.
  settings: {recipe.steps: 500}
