# A data set picks its study and model, and a model its recipe, so each is listed after what it picks.
# docs/configuration.md explains every key.
defaults:
  - _self_
  - study: network
  - recipe: constant
  - model: none
  - dataset: mnist
  - optional points: ${dataset}_${model}
  - regularizer: none
  - noise: none
  - test_noise: none
  - budget: paper
  - override hydra/launcher: joblib
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
seeds: null
measure: null
variant: null
claim: null
trials: null
suite: null

device: auto
precision: auto
compile: auto
jobs: auto
threads: auto
checkpoint_seconds: 120
max_time: null

data_dir: ${oc.env:GOODNOISE_DATA,null}
download: ${oc.env:GOODNOISE_DOWNLOAD,true}
runs_dir: runs
results_dir: results
name: null
dry_run: false
tensorboard: false

hydra:
  output_subdir: null
  job:
    name: goodnoise
    chdir: false
