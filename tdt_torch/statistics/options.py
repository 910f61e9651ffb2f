"""Settings of the intervals and tests (`statistics.*`)."""

from dataclasses import dataclass
from typing import Any

from tdt_torch.errors import require


@dataclass(frozen=True)
class StatisticsOptions:
    resamples: int = 1000
    unit: Any = None  # a metadata column, or nested ones: [therapist,client]; unset, the session
    level: float = 0.05  # of the tests; intervals cover 1 - level
    primary: str | None = None  # a measure or a topic named beforehand, and tested on its own

    def __post_init__(self) -> None:
        require(
            100 <= self.resamples <= 100_000, "statistics.resamples must be from 100 to 100,000."
        )
        require(0 < self.level < 0.5, "statistics.level must be between 0 and 0.5.")
        require(
            not isinstance(self.unit, dict),
            "statistics.unit takes a column, or a list, outermost first: [therapist,client].",
        )

    @property
    def unit_columns(self) -> list[str]:
        """The columns that `unit` names, outermost first."""
        columns = self.unit if isinstance(self.unit, list | tuple) else [self.unit]
        return [str(column) for column in columns if column is not None]
