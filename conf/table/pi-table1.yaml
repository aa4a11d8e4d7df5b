title: "Positive-incentive Noise, Table I: the data sets for dimension noise"
caption: Counted in the loaded data. Balance's file has 625 rows, one more than the paper says.
cost: Seconds.
settings: {study: describe, model: none}
grids:
  - axes:
      dataset: [cars, balance, australian, breast, diabetes]
      measure: [samples, features, classes]
    paper: [[392, 8, 3], [624, 4, 3], [690, 14, 2], [699, 10, 2], [768, 8, 2]]

labels:
  dataset:
    name: Data set
    values: {cars: Cars, balance: Balance, australian: Australian, breast: Breast, diabetes: Diabetes}
panels:
  - {rows: [dataset], columns: [measure], unit: Count, digits: 0, log_y: true}
