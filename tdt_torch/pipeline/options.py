"""Settings of what a run writes (`output.*`)."""

from dataclasses import dataclass

from tdt_torch.errors import require


@dataclass(frozen=True)
class OutputOptions:
    text: bool = False  # add the turns' text to turns.csv and to the report
    top_words: int = 20  # of each topic, in topics.csv
    min_share: float = 0.01  # smaller shares are left out of proportions.csv
    session: int | None = None  # the number of the session to draw; unset, one with many labels
    difference_cut: int = 10  # the paper's three tones part at plus and minus this

    def __post_init__(self) -> None:
        require(self.top_words >= 1, "output.top_words must be 1 or more.")
        require(0 <= self.min_share <= 1, "output.min_share must be from 0 to 1.")
        require(self.session is None or self.session >= 1, "output.session must be 1 or more.")
        require(self.difference_cut >= 0, "output.difference_cut must be 0 or more.")
