title: "Positive-incentive Noise, its follow-up: noise that is learned"
caption: >-
  The method of Zhang, Huang, Guo and Li (arXiv:2306.07651), with the settings of their code. We have no numbers
  of theirs. Nothing in its loss holds σ above zero, so it is set beside Gaussian noise that has the same mean σ
  at every step, and beside a generator that is not given the label.
cost: 16 runs a seed, 5.7 PFLOP.
settings: {precision: fp32}  # bfloat16 would round a small noise away
baseline: {regularizer: none}

grids:
  - axes: &axes
      dataset: [mnist, cifar10]
      model: [softmax_regression, mlp_1024]
      regularizer: [none, learned_noise]
      regularizer.control: [gaussian, no_label, none]
picture: {_target_: goodnoise.experiments.studies.network.pictures.learned_sigma, classes: 6}

labels:
  dataset: {values: {mnist: MNIST, cifar10: CIFAR-10}}
  model: {values: {softmax_regression: Softmax regression, mlp_1024: MLP}}
  regularizer: {name: "", values: {none: No noise, learned_noise: Noise}}
  regularizer.control:
    values: {gaussian: Gaussian of the same mean σ, no_label: learned without the label, none: learned}
panels:
  - {rows: [dataset, model], columns: [regularizer, regularizer.control]}

claims:
  - id: linear
    seeds: 5
    says: Learned noise lowers the error of softmax regression.
    higher: {model: softmax_regression, regularizer: none}
    lower: {model: softmax_regression, regularizer.control: none}
  - id: mlp
    seeds: 5
    says: Learned noise lowers the error of an MLP.
    higher: {model: mlp_1024, regularizer: none}
    lower: {model: mlp_1024, regularizer.control: none}
  - id: beats_gaussian
    seeds: 5
    says: "Control: learned noise has less error than Gaussian noise of the same mean σ."
    higher: {regularizer.control: gaussian}
    lower: {regularizer.control: none}
  - id: label
    seeds: 5
    says: "Control: it has less error than with a generator that is not given the label."
    higher: {regularizer.control: no_label}
    lower: {regularizer.control: none}

quick:
  caption: Here it trains on MNIST alone, for 20 epochs instead of 200.
  cost: 8 runs a seed, 0.2 PFLOP.
  grids: &on_mnist
    - axes: {<<: *axes, dataset: mnist}
smoke:
  settings: {recipe.steps: 3}
  grids: *on_mnist
