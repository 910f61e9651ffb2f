"""Train a model and write a run: python train.py [key=value ...]"""

import sys

from tdt_torch.commands.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
