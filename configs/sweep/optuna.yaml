# @package _global_
# A search for the settings with the lowest held-out perplexity.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  sweeper:
    direction: minimize  # make it maximize for objective=heldout/auc
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
    params:
      model.latent_topics: range(5, 50, step=5)
      model.alpha: tag(log, interval(0.01, 1))
