"""The tracker on a session that is still going on: the chain's forward pass, a turn at a time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tdt_torch.compute.devices import CPU
from tdt_torch.tracking.batches import batches
from tdt_torch.tracking.chain import forward
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.tracker import Judged, Tracker


class Past(NamedTuple):
    """All that a session's turns so far leave behind. Its size does not grow with them."""

    num_turns: int = 0
    belief: Tensor | None = None  # [1, num_states], in the thread's state
    label_belief: Tensor | None = None  # the same in the chain over the labels alone
    jumps: Tensor | None = None  # [1, num_states], how often the thread has drawn each
    reportable: Tensor | bool = False  # [1, num_states], see `Tracker.reportable`


@torch.inference_mode()
def step(tracker: Tracker, past: Past, turn: Dialogue) -> tuple[Judged, Past]:
    """Judge the one turn of `turn`, and return that with the past that the next turn will have."""
    turn = replace(turn, turns_before=past.num_turns)
    (batch,) = batches(turn, np.arange(1), tracker.num_themes, CPU)
    chain = tracker.chain(batch, tracker.scores(batch, None), past.jumps)
    whole = forward(chain, past.belief)
    about, reportable = whole.about(whole.belief)[0], tracker.reportable(batch) | past.reportable
    labelled = forward(tracker.label_chain(batch, chain, about), past.label_belief)
    judged = tracker.judged(batch, about, labelled.about(labelled.belief)[0], reportable)
    jumps = (whole.if_jumped / whole.scale)[0] + (0 if past.jumps is None else past.jumps)
    return judged, Past(past.num_turns + 1, whole.belief[0], labelled.belief[0], jumps, reportable)
