"""The figures of a run. Each is drawn once, for the files, the report and TensorBoard."""
