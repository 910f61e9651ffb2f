"""Convergence and coherence in TensorBoard while a fit goes on."""

from collections.abc import Iterable

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from tdt_torch.evaluation.cooccurrence import Cooccurrence, TokenBatch
from tdt_torch.evaluation.options import CoherenceOptions
from tdt_torch.evaluation.reference import session_documents
from tdt_torch.evaluation.topic_scores import score_topics, top_words
from tdt_torch.plda.fit import Fit
from tdt_torch.text.tokens import Tokens
from tdt_torch.text.vocabulary import Vocabulary

MONITORED_TOKENS = 200_000  # The first sessions are enough to show the trend.


def log_round(
    fit: Fit,
    writer: SummaryWriter,
    tokens: Tokens,
    session_starts: np.ndarray,
    vocabulary: Vocabulary,
    options: CoherenceOptions,
) -> None:
    """Write how far the fit last moved, and its topics' mean coherence in the first sessions."""
    starts = session_starts[: 1 + tokens.offsets[session_starts].searchsorted(MONITORED_TOKENS)]

    def reference(counter: Cooccurrence) -> Iterable[TokenBatch]:
        return session_documents(tokens, starts, counter.words)

    writer.add_scalar("training/change", fit.changes[-1], fit.sweeps)
    quick = CoherenceOptions(measures=["c_v", "c_npmi"], random_topics=1)
    tops = top_words(fit.word_topic, vocabulary, options.top_words)
    scores = score_topics(tops, vocabulary, reference, quick, 0, fit.word_topic.device).by_topic
    for measure, mean in scores.mean().dropna().items():
        writer.add_scalar(f"training/coherence_{measure}", mean, fit.sweeps)
    writer.flush()
