"""Every stage's options together. Light to import, so that a mistake is reported at once."""

import re
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Any, Self

from tdt_torch.errors import require
from tdt_torch.evaluation.options import CoherenceOptions, HoldoutOptions, SampleOptions
from tdt_torch.pipeline.options import OutputOptions
from tdt_torch.plda.options import ModelOptions
from tdt_torch.statistics.options import StatisticsOptions
from tdt_torch.text.options import NO_ENCODER, WORD_VECTORS, TextOptions
from tdt_torch.tracking.options import TrackingOptions
from tdt_torch.transcripts.options import BUNDLED_CODEBOOK, DataOptions, LabelOptions

PATH_KEYS = (
    "data.path",
    "data.labels",
    "data.roles",
    "labels.merge",
    "coherence.reference",
    "topic_names",
    "coded",
    "codebook",
    "encoder",
)
PRIVATE_KEYS = (*PATH_KEYS, "text.extra_stop_words", "text.not_names")  # these can name a person


@dataclass(frozen=True)
class Settings:
    data: DataOptions = field(default_factory=DataOptions)
    labels: LabelOptions = field(default_factory=LabelOptions)
    text: TextOptions = field(default_factory=TextOptions)
    model: ModelOptions = field(default_factory=ModelOptions)
    tracking: TrackingOptions = field(default_factory=TrackingOptions)
    coherence: CoherenceOptions = field(default_factory=CoherenceOptions)
    holdout: HoldoutOptions = field(default_factory=HoldoutOptions)
    sample: SampleOptions = field(default_factory=SampleOptions)
    statistics: StatisticsOptions = field(default_factory=StatisticsOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    # What is known of words beforehand: words, none, or a sentence-transformers model or folder.
    encoder: str | None = None  # unset, words for English and else none
    codebook: str | None = None  # a table of `label, description`, or therapy for the bundled one
    compare_by: str | None = None  # a metadata column whose groups are compared
    outcome: str | None = None  # a metadata column with a score, to relate the measures to
    time: str | None = None  # a metadata column with each session's number or date
    topic_names: str | None = None  # a table of `topic, name`; the same name merges topics
    coded: str | None = None  # a sheet from `tdt sample`, filled in
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**63, "seed must be a whole number, 0 or more.")
        require(
            bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device)),
            f"device must be auto, cpu, cuda or cuda:N, not {self.device}.",
        )
        require(
            not self.codebook or self.model.topics_per_label > 0,
            "model=lda ignores all labels, and so a codebook's themes too. Leave out one of them.",
        )

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Settings from `asdict`'s form, as this or any other release saved them.

        A key that is unknown now is passed over, and one that is missing gets its default.
        """
        return _with_values(cls(), values)

    def flat(self) -> dict[str, Any]:
        """The settings by dotted key, as on the command line."""
        flat: dict[str, Any] = {}
        for key, value in asdict(self).items():
            inner = value if isinstance(value, dict) else {"": value}
            flat |= {f"{key}.{name}".rstrip("."): setting for name, setting in inner.items()}
        return flat

    def shareable(self) -> dict[str, Any]:
        """As `flat`, with "(set)" in place of each value that could name a person."""
        return {
            key: "(set)" if value and key in PRIVATE_KEYS and not is_name(key, value) else value
            for key, value in self.flat().items()
        }


def is_name(key: str, value: Any) -> bool:
    """Whether a setting that can be a path names something bundled, or a public model, instead."""
    if key == "encoder":
        return value in (WORD_VECTORS, NO_ENCODER) or not (
            value.startswith((".", "~")) or Path(value).is_absolute() or Path(value).exists()
        )
    return key == "codebook" and value == BUNDLED_CODEBOOK


def _with_values(defaults: Any, values: dict[str, Any]) -> Any:
    known = {
        key: _with_values(default, values[key]) if is_dataclass(default) else values[key]
        for key, default in vars(defaults).items()
        if key in values
    }
    return replace(defaults, **known)


DEFAULTS = Settings()
