"""Settings of the preprocessing (`text.*`)."""

import re
from dataclasses import dataclass, field

from tdt_torch.errors import require

PARTS_OF_SPEECH = {"noun": "NN", "verb": "VB", "adjective": "JJ", "adverb": "RB"}
WORD_VECTORS, NO_ENCODER = "words", "none"  # the values of `encoder` that name no sentence model


@dataclass(frozen=True)
class TextOptions:
    """Which words are counted, and which may be shown."""

    language: str = "auto"  # or an ISO 639-1 code
    drop_notes: bool = True  # [laughs], (pause), <sigh>, [00:12:31]
    # An empty list keeps every part of speech.
    parts_of_speech: list[str] = field(default_factory=lambda: ["noun", "verb", "adjective"])
    keep_unknown: bool = True  # words that the tagger lacks, such as "citalopram"
    drop_stop_words: bool = True
    drop_fillers: bool = True
    drop_light_words: bool = True  # "think", "thing", "good": common to talk on any topic
    extra_stop_words: list[str] = field(default_factory=list)
    drop_numbers: bool = True
    min_letters: int = 3  # a Chinese, Japanese or Korean character counts as three
    min_turns: int = 2  # a word must occur in this many turns
    drop_commonest: int = 0
    # A turn left with fewer is Meaningless talk. Unset, only back-channels and fillers are.
    min_turn_words: int | None = None
    hide_names: bool = True  # list only words and metadata that are safe to share
    not_names: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(
            bool(re.fullmatch("auto|[a-z]{2}", self.language)),
            f"text.language must be auto, or an ISO 639-1 code such as de, not {self.language}.",
        )
        require(
            set(self.parts_of_speech) <= set(PARTS_OF_SPEECH),
            f"text.parts_of_speech takes only {', '.join(PARTS_OF_SPEECH)}.",
        )
        for name in ("min_letters", "min_turns", "min_turn_words"):
            value = getattr(self, name)
            require(value is None or value >= 1, f"text.{name} must be 1 or more.")
        require(self.drop_commonest >= 0, "text.drop_commonest must be 0 or more.")
