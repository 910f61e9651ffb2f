# @package _global_
# A Slurm job for each setting. Add hydra.launcher.partition and hydra.launcher.gpus_per_node.
defaults:
  - override /hydra/launcher: submitit_slurm

progress: false
hydra:
  launcher:
    # Slurm's logs and scripts hold paths, so they go beside the folder that may be shared.
    submitit_folder: ${hydra.sweep.dir}/../.submitit/%j
    cpus_per_task: 4
    mem_gb: 16
    timeout_min: 120
