# selfbound run -m hydra/launcher=slurm ...: one SLURM array, with a task for each fit.
# A task may grow its voters as well as fit; docs/how-to/cluster.md has the measurements.
defaults:
  - submitit_slurm

name: selfbound
cpus_per_task: 1
mem_gb: 2
timeout_min: 30
array_parallelism: 100
