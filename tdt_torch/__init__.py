"""Topic detection and tracking in therapy conversations."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the commands can report a mistake without waiting for torch.
_HOMES = {
    "InputError": "errors",
    "Settings": "pipeline.settings",
    "load_settings": "commands.config",
    "read_transcripts": "transcripts.read",
    "prepare": "pipeline.preparation",
    "train": "pipeline.training",
    "analyse": "pipeline.analysis",
    "follow": "pipeline.following",
    "cross_validate": "pipeline.validation",
    "sample": "pipeline.coding_sheet",
    "write_sheet": "reporting.coding_sheet",
    "write_results": "reporting.write",
    "save_model": "pipeline.model_files",
    "load_model": "pipeline.model_files",
    "coherence": "evaluation.coherence",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
