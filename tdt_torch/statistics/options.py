"""Settings of the intervals and tests (`statistics.*`)."""

from dataclasses import dataclass

from tdt_torch.errors import require


@dataclass(frozen=True)
class StatisticsOptions:
    resamples: int = 1000
    unit: str | None = None  # a metadata column, such as the therapist; unset, the session
    level: float = 0.05  # of the tests; intervals cover 1 - level

    def __post_init__(self) -> None:
        require(
            100 <= self.resamples <= 100_000, "statistics.resamples must be from 100 to 100,000."
        )
        require(0 < self.level < 0.5, "statistics.level must be between 0 and 0.5.")
