title: "Positive-incentive Noise, Table II: dimension noise"
caption: >-
  Each seed is a fresh half-and-half split, with m from 2, 4, ..., 20. The paper does not say how it chose m;
  its numbers stand beside the best m on the test set. The controls choose m by cross-validation on the
  training half, and choose the best number of columns of coin flips on the test set. In Cars, the make is a
  feature and determines the label.
cost: About a minute.
seeds: 30
baseline: {measure: clean}

grids:
  - axes:
      dataset: &datasets [cars, balance, australian, breast, diabetes]
      model: &models [svm, lasso, dlsr]
      measure: [clean, test_picked, m_test_picked]
    paper:
      - [[64.76, 69.52, 6], [75.90, 81.03, 10], [78.46, 82.05, 16]]
      - [[91.35, 91.67, 10], [89.10, 89.10, 18], [87.18, 89.42, 14]]
      - [[85.76, 87.79, 20], [87.21, 88.66, 20], [86.92, 88.37, 8]]
      - [[95.70, 96.56, 12], [94.84, 97.99, 12], [95.13, 97.13, 12]]
      - [[74.74, 76.82, 6], [75.52, 76.30, 14], [75.52, 76.82, 4]]
  - axes: {dataset: *datasets, model: *models, measure: [cv_picked, placebo]}

labels:
  dataset:
    name: Data set
    values: {cars: Cars, balance: Balance, australian: Australian, breast: Breast, diabetes: Diabetes}
  model: {name: Model, values: {svm: SVM, lasso: Lasso, dlsr: DLSR}}
  measure:
    values:
      clean: No noise
      test_picked: m picked on test
      cv_picked: m picked by CV
      placebo: Placebo picked on test
      m_test_picked: m
panels:
  - where: {measure: [clean, test_picked, cv_picked, placebo]}
    rows: [dataset, model]
    columns: [measure]
    unit: Test accuracy (%)
    plot: gains
  - where: {measure: m_test_picked}
    rows: [dataset]
    columns: [model]
    unit: The best m on the test set
    digits: 1
    plot: none

claims:
  - id: test_picked
    seeds: 30
    planned: false
    says: Dimension noise raises the accuracy, with m picked on the test set.
    higher: {measure: test_picked}
    lower: {measure: clean}
  - id: cv_picked
    seeds: 30
    planned: false
    says: "Control: it does so with m picked by cross-validation."
    higher: {measure: cv_picked}
    lower: {measure: clean}
  - id: placebo
    seeds: 30
    planned: false
    says: "Control: it gains more than coin flips that are picked on the test set too."
    higher: {measure: test_picked}
    lower: {measure: placebo}

smoke:
  seeds: 2
  settings: {study.m: [2, 4]}
