"""Settings for reading transcripts and curating labels. Light to import, for `--help`."""

from dataclasses import dataclass, field

from tdt_torch.errors import require

BUNDLED_CODEBOOK = "therapy"


@dataclass(frozen=True)
class DataOptions:
    """The config's `data`. A column left unset is found by its usual names."""

    path: str | None = None  # a file or a folder; unset, the bundled sample
    labels: str | None = None  # a table of session, labels and any metadata
    roles: str | None = None  # a table of session, speaker, role
    preset: str | None = None  # a preset describes the user's own copy, so it needs a path

    session_column: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    turn_column: str | None = None
    start_column: str | None = None
    gold_column: str | None = None
    labels_column: str | None = None
    subjects_column: str | None = None
    symptoms_column: str | None = None

    label_separator: str = ";"
    no_label: list[str] = field(default_factory=list)  # what the corpus writes for "none"

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            require(value != "", f"data.{key} is empty: give it a value or leave it out.")


@dataclass(frozen=True)
class LabelOptions:
    """The config's `labels`."""

    min_share: float = 0.0  # labels in a smaller share of the sessions are dropped
    merge: str | None = None  # a table of label, merge_into
    merge_first: bool = False  # the paper drops rare labels first

    def __post_init__(self) -> None:
        require(
            0 <= self.min_share <= 1,
            f"labels.min_share must be from 0 to 1 (0.03 means 3%), not {self.min_share}.",
        )
        require(self.merge != "", "labels.merge is empty: give it a file or leave it out.")
