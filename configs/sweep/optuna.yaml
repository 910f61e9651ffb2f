# @package _global_
# A search for the settings with the best `objective`, which also decides the direction.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  sweeper:
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
    params:
      model.latent_topics: range(5, 50, step=5)
      model.alpha: tag(log, interval(0.01, 1))
