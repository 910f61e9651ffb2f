"""Topic proportions of turns under a fitted model: the CVB0 update with φ frozen."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from tdt_torch.plda import cvb0
from tdt_torch.plda.layout import Block, Documents, lay_out, select_turns, tuning_for
from tdt_torch.plda.topics import Topics

TOLERANCE, MAX_PASSES = 1e-5, 100
CHECK_EVERY = 5  # passes
# A share is dropped if it is this small beside the largest of its kind, latent or labelled.
NEGLIGIBLE = 1e-3


def word_given_topic(word_topic: Tensor, eta: float) -> Tensor:
    """φ, [num_topics, num_words]."""
    smoothed = word_topic + eta
    return smoothed / smoothed.sum(dim=1, keepdim=True)


def infer(
    bags: csr_array,
    sessions: np.ndarray,
    label_slots: np.ndarray,
    topics: Topics,
    phi: Tensor,
    alpha: float,
) -> csr_array:
    """D / length, [num_turns, num_topics]. A session with no label may use every topic."""
    table = torch.nn.functional.pad(phi, (0, 0, 0, 1))
    own_topics = topics.topic_slots(label_slots)
    labelled = (own_topics >= 0).any(axis=1)[sessions]
    rows, columns, shares = [np.empty(0, np.int32)], [np.empty(0, np.int32)], [np.empty(0, "f4")]
    for chosen, num_shared in ((labelled, topics.num_latent), (~labelled, len(topics))):
        turns = np.flatnonzero(chosen)
        documents = Documents(bags, sessions, own_topics, num_shared).select(turns)
        for block in lay_out(documents, len(topics), tuning_for(phi.device), phi.dtype):
            found = _settle(block.to(phi.device), table, alpha)
            slots, places = _worth_keeping(found, topics.num_latent).nonzero().cpu().T
            shared = torch.arange(num_shared)[:, None].expand(-1, len(block.turns))
            rows.append(turns[block.turns[places].numpy()].astype(np.int32))
            columns.append(torch.cat([shared, block.own_topics])[slots, places].int().numpy())
            shares.append(found.cpu()[slots, places].numpy())
    cells = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.concatenate(shares), cells), shape=(len(sessions), len(topics)))


def _settle(block: Block, table: Tensor, alpha: float) -> Tensor:
    """[num_slots, num_turns]. Each turn stops on its own, so its neighbours change nothing."""
    phi = cvb0.look_up(block, table)
    proportions = torch.empty_like(block.shares[:, 0])
    places = torch.arange(len(block.turns), device=table.device)
    for _ in range(MAX_PASSES // CHECK_EVERY):
        for _ in range(CHECK_EVERY):
            before = cvb0.update(block, phi, alpha)
        found = block.shares.sum(dim=1) / block.counts.sum(dim=0)
        proportions.scatter_(1, places.expand_as(found), found)
        moving = (cvb0.movement(block, before) >= TOLERANCE).nonzero()[:, 0]
        if not len(moving):
            break
        if len(moving) < len(places):
            block, phi, places = block.select(moving), select_turns(phi, moving), places[moving]
    return proportions


def _worth_keeping(proportions: Tensor, num_latent: int) -> Tensor:
    kinds = [kind for kind in proportions.tensor_split([num_latent]) if len(kind)]
    return torch.cat([kind > NEGLIGIBLE * kind.amax(dim=0) for kind in kinds])
