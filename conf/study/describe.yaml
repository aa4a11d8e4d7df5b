name: describe
_target_: goodnoise.experiments.config.tabular.DescribeExperiment
