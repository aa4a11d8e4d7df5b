name: network
_target_: goodnoise.experiments.config.network.NetworkExperiment
