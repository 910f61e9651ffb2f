# Any file or folder that docs/input.md describes. The defaults are in DataOptions.
