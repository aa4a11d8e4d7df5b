name: rectify
_target_: goodnoise.experiments.config.tabular.RectifyExperiment
panel: rectified  # clean, noisy, rectified, excessive or searched
spread: variance  # how to read the paper's covariances: variance or sd
