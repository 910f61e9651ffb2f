"""The paper's rule: each turn alone gets the label with the largest share of its words."""

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.plda.topics import Topics
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.tracks import Tracks, largest_in_rows


def judge_alone(proportions: csr_array, dialogue: Dialogue, topics: Topics) -> Tracks:
    """The turns' topics, given PLDA's `proportions` [num_turns, num_topics] of their words."""
    owners, num_turns = topics.tracked_of_topic, len(dialogue.sessions)
    tracked = np.flatnonzero(owners >= 0)
    shares = proportions @ csr_array((np.ones(len(tracked), "f4"), (tracked, owners[tracked])))
    label, largest = largest_in_rows(shares)
    probability = largest / np.maximum(shares.sum(axis=1), 1e-30)

    # A turn with no words is an even choice among its session's labels, and gets the first.
    wordless = label < 0
    slots = dialogue.label_slots[dialogue.sessions[wordless]]
    choices = (slots >= 0).sum(axis=1)
    label[wordless] = slots[:, :1].max(axis=1, initial=0)
    probability[wordless] = 1 / np.where(choices > 0, choices, len(topics.tracked))

    per_turn = 1 / np.diff(dialogue.starts)[dialogue.sessions]
    mean = csr_array(
        (per_turn, (dialogue.sessions, np.arange(num_turns))),
        shape=(len(dialogue.label_slots), num_turns),
    )
    off_label = np.zeros(num_turns, bool)
    contentful = dialogue.contentful & ~wordless  # this rule has nothing to judge those by
    return Tracks(topics.tracked, label, probability, off_label, contentful, mean @ shares)
