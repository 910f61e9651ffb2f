"""Topic proportions of turns under a fitted model: the CVB0 update with φ frozen."""

from functools import partial
from itertools import chain

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

from tdt_torch.compute.lanes import lanes_for
from tdt_torch.plda import cvb0
from tdt_torch.plda.layout import Documents, plan_slabs, tuning_for
from tdt_torch.plda.slabs import Block, pack, select_turns
from tdt_torch.plda.topics import Topics

# A turn is updated until its proportions move by less than the tolerance, or the passes run out.
TOLERANCE, MAX_PASSES = 1e-5, 50
# Setting the settled turns aside means copying the others, so it is done only this often.
CHECK_EVERY = 25
# A share is dropped if it is this small beside the largest of its kind, latent or labelled.
NEGLIGIBLE = 1e-3


def word_given_topic(word_topic: Tensor, eta: float) -> Tensor:
    """Each topic's word probabilities φ, [num_topics, num_words], from its counts and the prior."""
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
    """The share of each turn's words that each topic takes, [num_turns, num_topics].

    `bags` and `sessions` have each turn's word counts and session, and `label_slots` each session's
    labels. A turn may use the latent topics and its session's, or all if its session has no label.
    """
    table = torch.nn.functional.pad(phi, (0, 0, 0, 1))
    own_topics = topics.topic_slots(label_slots)
    labelled = (own_topics >= 0).sum(axis=1)[sessions] > 0
    wordless = np.flatnonzero(np.diff(bags.indptr) == 0)
    turns, rows = [wordless], [csr_array((len(wordless), len(topics)), dtype=np.float32)]
    for chosen, num_shared in ((labelled, topics.num_latent), (~labelled, len(topics))):
        members = np.flatnonzero(chosen)
        documents = Documents(bags, sessions, own_topics, num_shared).select(members)
        plans = list(plan_slabs(documents, tuning_for(phi.device)))
        turns += [members[block] for plan in plans for block in plan]
        with lanes_for(phi.device, int(documents.cells.sum())) as lanes:
            rows += chain(*lanes.map(partial(_rows, documents, table, topics, alpha), plans))
    return vstack(rows, format="csr")[np.argsort(np.concatenate(turns))]


@torch.inference_mode()
def _rows(
    documents: Documents, table: Tensor, topics: Topics, alpha: float, plan: list[np.ndarray]
) -> list[csr_array]:
    """The proportions of each block of one slab."""
    packed = pack(plan, documents, len(topics), table.dtype)
    slot_topics = packed.by_slot(torch.arange(len(table), dtype=torch.int32))
    slab = packed.started(table.device)
    memory = slab.words.new_empty(len(slab.own_topics) * len(slab.words))
    own_cells = slab.own_cells(table.shape[1], memory)
    phis = slab.by_block(cvb0.look_up(slab, own_cells, table, torch.empty_like(slab.shares)))
    return [
        _sparse(_settle(block, phi, alpha), columns[:, 0], topics)
        for block, phi, columns in zip(slab.blocks, phis, slot_topics, strict=True)
    ]


def _sparse(found: Tensor, columns: Tensor, topics: Topics) -> csr_array:
    """[num_turns, num_topics], from each slot's proportion and topic, less the negligible ones."""
    kinds = [kind for kind in found.tensor_split([topics.num_latent]) if len(kind)]
    kept = torch.cat([kind > NEGLIGIBLE * kind.amax(dim=0) for kind in kinds]).T.cpu().numpy()
    starts = np.append(0, kept.sum(axis=1).cumsum()).astype(np.int32)
    parts = found.T.cpu().numpy()[kept], columns.T.numpy()[kept], starts
    return csr_array(parts, shape=(len(kept), len(topics)))


def _settle(block: Block, phi: Tensor, alpha: float) -> Tensor:
    """Update the block until it settles, and return its proportions, [num_slots, num_turns].

    Each turn stops by itself, so its result does not depend on which turns share its block.
    """
    proportions = torch.empty_like(phi[:, 0])
    places = torch.arange(phi.shape[-1], device=phi.device)
    for _ in range(MAX_PASSES // CHECK_EVERY):
        for _ in range(CHECK_EVERY):
            before = cvb0.update(block, phi, alpha)
        found = block.shares.sum(dim=1) / block.counts.sum(dim=0)
        proportions.scatter_(1, places.expand_as(found), found)
        moving = (cvb0.movement(block, before, alpha) >= TOLERANCE).nonzero()[:, 0]
        if not len(moving):
            break
        if len(moving) < len(places):
            block, phi, places = block.select(moving), select_turns(phi, moving), places[moving]
    return proportions
