"""Encoders: what the tracker knows of words before it has read a transcript."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import InputError, require
from tdt_torch.text.options import NO_ENCODER, WORD_VECTORS
from tdt_torch.text.word_vectors import summed_vectors

log = logging.getLogger(__name__)

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Encoder:
    """`name` is `words`, `none`, or the name or folder of a sentence-transformers model."""

    name: str
    language: str
    # Greetings help a theme such as "the session itself". In discovery they would make a topic of
    # their own, and so a change of topic at every goodbye.
    reads_greetings: bool
    device: str = "auto"
    progress: bool = False

    def vectors(self, texts: Sequence[str], bags: csr_array, words: list[str]) -> np.ndarray | None:
        """[num_texts, num_dimensions], at unit length, or 0 for a text without content words.

        `bags` counts each text's content `words`. In English a sentence model's vector stands
        beside that of the words, because the two make different mistakes.
        """
        if self.name == NO_ENCODER:
            return None
        parts = [summed_vectors(bags, words)] if self.language == "en" else []
        if self.name == WORD_VECTORS:
            return parts[0]
        parts.append(self._sentences(texts, np.flatnonzero(np.diff(bags.indptr))))
        return np.hstack(parts) * np.float16(len(parts) ** -0.5)

    @on_cpu_if_card_is_full
    def _sentences(self, texts: Sequence[str], worded: np.ndarray) -> np.ndarray:
        model = _sentence_model(self.name, str(choose_device(self.device)))
        # The empty text gives the vectors their width even where no text has a word.
        distinct, positions = np.unique(
            np.array(["", *(texts[at] for at in worded)], object), return_inverse=True
        )
        found = model.encode(
            distinct.tolist(), normalize_embeddings=True, show_progress_bar=self.progress
        )
        vectors = np.zeros((len(texts), found.shape[1]), np.float16)
        vectors[worded] = found[positions[1:]]
        return vectors


def encoder_name(setting: str | None, language: str) -> str:
    """The encoder that the `encoder` setting gives transcripts in that language."""
    require(
        setting != WORD_VECTORS or language == "en",
        f"encoder={WORD_VECTORS} knows only English, and these transcripts are in the language "
        f"{language}. Use encoder={MULTILINGUAL}, or encoder={NO_ENCODER}.",
    )
    return setting or (WORD_VECTORS if language == "en" else NO_ENCODER)


@lru_cache(maxsize=1)
def _sentence_model(name: str, device: str) -> Any:
    require(
        find_spec("sentence_transformers") is not None,
        f'encoder={name} needs sentence-transformers. In a clone, run pip install ".[encoder]".',
    )
    from sentence_transformers import SentenceTransformer  # slow to import
    from transformers.utils import logging as its_logging

    its_logging.disable_progress_bar()
    # A model that is on this machine already is used without a word to the network.
    for offline in (True, False):
        try:
            return SentenceTransformer(name, device=device, local_files_only=offline)
        except (OSError, ValueError):
            log.debug("The encoder did not load, with local_files_only=%s.", offline)
    raise InputError(
        f"encoder={name} is no folder with a sentence-transformers model, and none of that name "
        f"could be downloaded. Check it, or use encoder={WORD_VECTORS} or encoder={NO_ENCODER}."
    )
