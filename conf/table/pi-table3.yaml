title: "Positive-incentive Noise, Table III: the data sets for rectifying noise"
caption: >-
  Counted in the loaded data, before the projection to two dimensions. Iris has 4 features, where the paper
  says 2.
cost: Seconds.
settings: {study: describe, model: none, dataset.project: false}
grids:
  - axes:
      dataset: [toy, iris, wine]
      measure: [samples, features, classes]
    paper: [[200, 2, 2], [150, 2, 3], [178, 13, 3]]

labels:
  dataset: {name: Data set, values: {toy: Toy, iris: Iris, wine: Wine}}
panels:
  - {rows: [dataset], columns: [measure], unit: Count, digits: 0, log_y: true}
