title: "Positive-incentive Noise, section III-C: stochastic resonance"
caption: >-
  A sensor fires when signal plus Gaussian noise passes 1. The paper's model, made finite with 16 bins, only
  gains from more noise, since its observer knows the noise. An observer who sees only the firing gains most
  from a moderate noise, and only if the signal is too weak to fire alone. All curves are exact but the
  simulated one.
cost: Seconds.
settings: {dataset: signal}
seeds: 3

grids:
  - axes:
      study.sigma: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.67, 0.75, 0.9, 1, 1.25, 1.5, 2, 2.5, 3]
      measure: [paper_model, two_levels, simulated, straddling, correlation]

labels:
  study.sigma: {name: Noise σ}
  measure:
    values: {paper_model: exact, two_levels: exact, straddling: exact, correlation: exact}
panels:
  - &curve
    title: The paper's model, for 0.5 sin t
    where: {measure: paper_model}
    rows: [study.sigma]
    columns: [measure]
    digits: 4
    plot: curves
  - {<<: *curve, title: A bit sent as -0.5 or 0.5, where: {measure: [two_levels, simulated]}}
  - {<<: *curve, title: A bit sent as 0.5 or 1.5, where: {measure: straddling}}
  - {<<: *curve, title: The firing and 0.5 sin t, where: {measure: correlation}}

claims:
  - id: resonance
    seeds: 3
    planned: false
    says: A moderate noise helps a sensor detect a weak signal (σ of 0.5 to 1 against 0.1).
    higher: {measure: simulated, study.sigma: [0.5, 0.6, 0.67, 0.75, 0.9, 1]}
    lower: {measure: simulated, study.sigma: 0.1}

smoke: {seeds: 1}
