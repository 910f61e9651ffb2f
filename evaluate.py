"""Apply a saved model: python evaluate.py run=RUN [key=value ...]"""

import sys

from tdt_torch.commands.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
