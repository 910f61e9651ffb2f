"""Importing less. On a small study, imports take most of a command's time."""

import sys
from importlib import import_module


def import_nltk_alone() -> None:
    """Import nltk without scikit-learn, which it otherwise loads for classifiers that we never use.

    Only a command may do this, since a user's own program could want those classifiers.
    """
    if "sklearn" in sys.modules:
        return
    sys.modules["sklearn"] = None  # type: ignore[assignment]  # This makes its import fail.
    try:
        import_module("nltk")
    finally:
        del sys.modules["sklearn"]
