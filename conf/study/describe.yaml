name: describe
_target_: goodnoise.experiments.studies.tabular.schema.DescribeExperiment
