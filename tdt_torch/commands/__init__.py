"""The command line: Hydra, run folders, multiruns, the cache and torchrun's processes."""
