"""Topic coherence: six measures of Röder, Both and Hinneburg (2015), as Palmetto counts them."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from tdt_torch.compute.devices import choose_device, on_cpu_if_card_is_full
from tdt_torch.errors import require
from tdt_torch.evaluation.cooccurrence import Cooccurrence, TokenBatch
from tdt_torch.evaluation.options import WINDOWS, CoherenceOptions

EPSILON = 1e-12  # Palmetto adds this inside each logarithm, for pairs that never occur together.


def coherence(
    topics: Sequence[Sequence[str]],
    reference: Iterable[Sequence[str]],
    measure: str = "c_v",
    min_count: int = 1,
    gamma: float = 1,
    *,
    device: str | torch.device = "auto",
) -> list[float]:
    """Return the coherence of each topic by `measure`. A topic is a list of words, best first.

    The reference is token lists, taken as they are. It is read once and may be a stream. A word or
    a pair that it has fewer than `min_count` times counts as absent. `gamma` is the power to which
    c_v and c_a raise each NPMI.
    """
    options = CoherenceOptions(measures=[measure], min_count=min_count, gamma=gamma)
    topics = list(topics)
    for number, words in enumerate(topics, 1):
        require(
            not isinstance(words, str) and len(set(words)) == len(words) >= 2,
            f"Topic {number} must be a list of two or more distinct words.",
        )
    if not topics:
        return []
    counter = Cooccurrence(topics, [WINDOWS[measure]])
    for documents in counter.encode(map(_token_list, reference)):
        _add(counter, documents, device)
    return score(counter, measure, list(map(len, topics)), options).tolist()


def score(
    counter: Cooccurrence, measure: str, sizes: list[int], options: CoherenceOptions
) -> Tensor:
    """Each topic's score by `measure`, from the counter. `sizes` has each one's number of words."""
    window = WINDOWS[measure]
    counts, total = counter.counts(window), counter.totals[window]
    require(total > 0, f"The reference has too few words a document for {measure}.")
    joint = (counts * (counts >= options.min_count)).double() / total
    single = joint.diagonal(dim1=1, dim2=2)
    p_i, p_j = single[:, :, None], single[:, None, :]
    known = (p_i > 0) & (p_j > 0)
    joint = joint * known
    log_joint = (joint + EPSILON).log()
    pmi = torch.where(known, log_joint - (p_i * p_j).log(), 0)
    npmi = pmi / -log_joint

    ranks = torch.arange(counts.shape[1])
    real = ranks < counts.new_tensor(sizes)[:, None]
    vectors = npmi**options.gamma
    match measure:
        case "c_v":
            return _cosines(vectors, vectors.sum(dim=1, keepdim=True)).sum(dim=(1, 2)) / real.sum(1)
        case "c_a":
            pairs = _cosines(vectors, vectors)
        case "c_p":
            given, without = _ratio(joint, p_j), _ratio(p_i - joint, 1 - p_j)
            pairs = _ratio(given - without, given + without)
        case "c_umass":
            pairs = torch.where(known, log_joint - p_j.log(), 0)
        case _:
            pairs = pmi if measure == "c_uci" else npmi
    # Each pair counts once, with the lower-ranked word conditioned on the higher-ranked one.
    later = real[:, :, None] & (ranks[:, None] > ranks)
    return (pairs * later).sum(dim=(1, 2)) / later.sum(dim=(1, 2))


@on_cpu_if_card_is_full  # A stream cannot be read again, so only the one batch is redone.
def _add(counter: Cooccurrence, documents: TokenBatch, device: str | torch.device) -> None:
    counter.add(counter.count(documents, choose_device(device)))


def _token_list(document: Sequence[str]) -> Sequence[str]:
    require(not isinstance(document, str), "Each reference document must be a list of tokens.")
    return document


def _cosines(a: Tensor, b: Tensor) -> Tensor:
    return _ratio(a @ b.mT, a.norm(dim=2)[:, :, None] * b.norm(dim=2)[:, None, :])


def _ratio(top: Tensor, bottom: Tensor) -> Tensor:
    return torch.where(bottom == 0, 0, top / bottom)
