"""The Python API: settings, preparing, training, analysing, and the model's files."""
