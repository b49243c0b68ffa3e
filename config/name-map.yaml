# For `fabricscope why --name-map`: your own names for series that are not the daemon's.
# docs/why.md lists the signals and the presets.

# Without this line all presets are used.
presets: [nccl, dcgm, sonic]

# A signal that is given here is no longer taken from the presets.
series:
  step_seconds:
    metric: trainer_iteration_milliseconds
    scale: 0.001
    match: {phase: train}
    labels: {node: host, slurm_job: job_id}
