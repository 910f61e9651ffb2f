"""A trained model."""

from dataclasses import dataclass

from torch import Tensor

from tdt_torch.pipeline.settings import Settings
from tdt_torch.plda.topics import Topics
from tdt_torch.text.vocabulary import Vocabulary
from tdt_torch.tracking.tracker import Tracker


@dataclass(frozen=True)
class Model:
    settings: Settings
    vocabulary: Vocabulary
    topics: Topics
    label_kinds: dict[str, str]
    label_renames: dict[str, str]  # from each folded spelling in the input
    word_topic: Tensor  # W, [num_topics, num_words]
    sweeps: int
    sessions: int  # trained on
    corpus_digest: str  # of their words and labels
    tracker: Tracker | None  # the paper's rule needs none
