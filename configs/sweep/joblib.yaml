# @package _global_
# Jobs in parallel on this machine. They share its cores evenly, and take its GPUs in turn.
defaults:
  - override /hydra/launcher: joblib

progress: false
hydra:
  launcher:
    n_jobs: 2
