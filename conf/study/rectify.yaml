name: rectify
_target_: goodnoise.experiments.studies.tabular.schema.RectifyExperiment
panel: rectified  # clean, noisy, rectified, excessive or searched
spread: variance  # how to read the paper's covariances: variance or sd
