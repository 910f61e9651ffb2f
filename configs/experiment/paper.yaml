# @package _global_
# The recipe of Chaoua et al. (2018). Add labels.merge=FILE to merge labels as they did.
defaults:
  - override /text: paper

labels:
  min_share: 0.03
model:
  alpha: 0.01
  eta: 0.01
  sweeps: 150
  exact: false
tracking:
  method: paper
coherence:
  top_words: 5
