"""A trained model."""

from dataclasses import dataclass, field

from torch import Tensor

from tdt_torch.pipeline.settings import Settings
from tdt_torch.plda.topics import Topics
from tdt_torch.text.encoders import Encoder
from tdt_torch.text.options import NO_ENCODER
from tdt_torch.text.vocabulary import Vocabulary
from tdt_torch.tracking.blend import VECTORS
from tdt_torch.tracking.tracker import Tracker

NO_TRACKER = "This model was trained with tracking.method=paper and has no tracker. Train it again."


@dataclass(frozen=True)
class Model:
    """What `train` returns. Its settings name the encoder that was used."""

    settings: Settings
    vocabulary: Vocabulary
    topics: Topics
    label_kinds: dict[str, str]
    label_renames: dict[str, str]  # from each folded spelling in the input
    word_topic: Tensor  # W, [num_topics, num_words]
    sweeps: int
    sessions: int  # trained on
    digests: dict[str, str]  # of each part of those transcripts
    tracker: Tracker | None  # the paper's rule needs none
    descriptions: dict[str, str] = field(default_factory=dict)  # of a codebook's themes

    def encoder(self, device: str = "auto", progress: bool = False) -> Encoder:
        """The encoder that new turns need. A large corpus's word tables can do without one."""
        uses_vectors = self.tracker and (VECTORS in self.tracker.evidence or self.tracker.mentions)
        name = (uses_vectors and self.settings.encoder) or NO_ENCODER
        return Encoder(name, self.vocabulary.language, bool(self.topics.labels), device, progress)
