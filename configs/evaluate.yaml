# Evaluation starts from the settings saved with the model. Only what the command names is changed.
defaults:
  - train
  - _self_
