# snakemake --profile profiles/slurm TARGET. docs/how-to/cluster.md has the measurements behind the limits.
executor: slurm
jobs: 100 # at most this many are queued at once
local-cores: 2 # downloads, tables and figures stay on the submitting machine
latency-wait: 60 # seconds until a node's files show on a shared file system
retries: 1

default-resources:
  mem_mb: 2000 * attempt
  runtime: 30 * attempt # minutes
  # slurm_partition: short
  # slurm_account: my-project

# A job that fails gets one more attempt, with twice the memory and time.
set-resources:
  prepare:
    mem_mb: 1500 * attempt
    runtime: 5 * attempt
  grow:
    mem_mb: 2000 * attempt
    runtime: 30 * attempt
  fit:
    mem_mb: 2000 * attempt
    runtime: 30 * attempt
