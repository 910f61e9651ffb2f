"""Speed and accuracy, measured beside the peers. Run each as python -m benchmarks.NAME."""
