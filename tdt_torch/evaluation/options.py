"""Settings of coherence (`coherence.*`), held-out scores (`holdout.*`) and coding (`sample.*`)."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tdt_torch.errors import require


class Window(NamedTuple):
    kind: str  # "document", "sliding" or "context"
    size: int


WINDOWS = {
    "c_v": Window("sliding", 110),
    "c_npmi": Window("sliding", 10),
    "c_uci": Window("sliding", 10),
    "c_p": Window("sliding", 70),
    "c_a": Window("context", 5),
    "c_umass": Window("document", 0),
}


@dataclass(frozen=True)
class CoherenceOptions:
    reference: str | None = None  # text files or WikiExtractor JSON Lines; unset, the transcripts
    measures: list[str] = field(default_factory=lambda: list(WINDOWS))
    top_words: int = 10
    min_count: int = 1
    gamma: float = 1.0
    random_topics: int = 50  # for the baseline

    def __post_init__(self) -> None:
        require(
            bool(self.measures) and set(self.measures) <= set(WINDOWS),
            f"coherence.measures takes one or more of {', '.join(WINDOWS)}.",
        )
        require(2 <= self.top_words <= 100, "coherence.top_words must be from 2 to 100.")
        require(self.min_count >= 1, "coherence.min_count must be 1 or more.")
        require(
            self.gamma >= 1 and self.gamma % 1 == 0,  # NPMI can be negative
            "coherence.gamma must be a whole number, 1 or more.",
        )
        require(1 <= self.random_topics <= 10_000, "coherence.random_topics must be 1 to 10,000.")


@dataclass(frozen=True)
class HoldoutOptions:
    share: float = 0.0  # of the sessions or of `statistics.unit`, evenly spaced through the input
    folds: int = 0  # by a session's or unit's position modulo this number
    min_sessions: int = 5  # a label in fewer gets no AUC

    def __post_init__(self) -> None:
        require(0 <= self.share < 1, "holdout.share must be at least 0 and under 1.")
        require(self.folds == 0 or self.folds >= 2, "holdout.folds must be 0, or 2 or more.")
        require(not (self.share and self.folds), "Set holdout.share or holdout.folds, not both.")
        require(self.min_sessions >= 1, "holdout.min_sessions must be 1 or more.")


@dataclass(frozen=True)
class SampleOptions:
    turns: int = 600  # for a coder to code

    def __post_init__(self) -> None:
        require(self.turns >= 1, "sample.turns must be 1 or more.")
