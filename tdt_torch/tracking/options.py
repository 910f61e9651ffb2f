"""Settings of the tracker (`tracking.*`)."""

from dataclasses import dataclass

from tdt_torch.errors import require

METHODS = ("chain", "paper")


@dataclass(frozen=True)
class TrackingOptions:
    method: str = "chain"  # "paper" judges each turn alone
    rounds: int = 8  # of EM
    other: bool = True  # allow talk outside the session's labels

    def __post_init__(self) -> None:
        require(self.method in METHODS, f"tracking.method must be {' or '.join(METHODS)}.")
        require(self.rounds >= 1, "tracking.rounds must be 1 or more.")
