# Hydra's submitit launcher, with resources that suit one network a job.
defaults:
  - submitit_slurm

gpus_per_node: 1
cpus_per_task: 4
mem_gb: 8
timeout_min: 240
# At the time limit a job saves a checkpoint and is requeued, this many times.
max_num_timeout: 100
signal_delay_s: 120
# Some clusters requeue only the jobs that ask for it.
additional_parameters:
  requeue: true
