title: "Positive-incentive Noise, Figure 4: rectifying an SVM"
caption: >-
  Accuracy is on the points that were fitted. The paper counts the added points too; the controls count the
  original points alone, and score the noisy model on all points without refitting it. The counts and labels
  of added points are inferred from the paper's percentages. The last column is our search, which is given
  ten original points of each class to trust.
cost: Under a minute.
settings: {model: svm}
seeds: 30

grids:
  - axes:
      dataset: [toy, iris, wine]
      measure: [all_points, original_points, frozen]
      study.panel: [clean, noisy, rectified, excessive, searched]
    paper:
      - [[100.00, 91.82, 92.80, 93.46, null], &none [null, null, null, null, null], *none]
      - [[96.67, 93.55, 93.75, 92.73, null], *none, *none]
      - [[97.19, 94.54, 95.68, 94.58, null], *none, *none]
picture: {_target_: goodnoise.experiments.studies.tabular.pictures.panels}

labels:
  dataset: {name: Data set, values: {toy: Toy, iris: Iris, wine: Wine}}
  measure:
    name: Scored on
    values: {all_points: all points, original_points: original points, frozen: "all, not refitted"}
panels:
  - {rows: [dataset, measure], columns: [study.panel], unit: Accuracy (%)}

claims:
  - id: repair
    seeds: 30
    planned: false
    says: Rectifying points repair an SVM, counting all points.
    higher: {measure: all_points, study.panel: rectified}
    lower: {measure: all_points, study.panel: noisy}
  - id: repair_original
    seeds: 30
    planned: false
    says: "Control: they repair an SVM on the original points."
    higher: {measure: original_points, study.panel: rectified}
    lower: {measure: original_points, study.panel: noisy}
  - id: spoil
    seeds: 30
    planned: false
    says: Too many rectifying points spoil an SVM, counting all points.
    higher: {measure: all_points, study.panel: rectified}
    lower: {measure: all_points, study.panel: excessive}
  - id: spoil_original
    seeds: 30
    planned: false
    says: "Control: too many spoil an SVM on the original points."
    higher: {measure: original_points, study.panel: rectified}
    lower: {measure: original_points, study.panel: excessive}

smoke: {seeds: 1}
