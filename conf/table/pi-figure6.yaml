title: "Positive-incentive Noise, Figure 6: rectifying LDA"
caption: >-
  The paper shows the first three panels and prints no numbers. The ideal direction is 0 degrees. The paper's
  rectifying points mirror the noise points; the last column is our search, which does not know them.
cost: Under a minute.
settings: {dataset: toy_wide, model: lda}
seeds: 30

grids:
  - axes:
      measure: [angle, tilt, all_points, original_points]
      study.panel: [clean, noisy, rectified, excessive, searched]
picture: {_target_: goodnoise.experiments.studies.tabular.pictures.panels, direction: true}

labels:
  measure:
    name: Measure
    values:
      angle: direction (degrees)
      tilt: off the clean fit (degrees)
      all_points: accuracy on all points (%)
      original_points: accuracy on the original points (%)
panels:
  - {rows: [measure], columns: [study.panel], unit: The projection direction and the accuracy}

claims:
  - id: direction
    seeds: 30
    planned: false
    says: Rectifying points turn LDA's direction back toward the clean one.
    higher: {measure: tilt, study.panel: noisy}
    lower: {measure: tilt, study.panel: rectified}

smoke: {seeds: 1}
