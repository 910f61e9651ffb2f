"""The states of the chain: what is known of each before training, and where EM starts.

Session labels, a codebook and discovery are three ways to make them.
"""

from dataclasses import dataclass

import numpy as np
import torch

from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.directions import Directions
from tdt_torch.tracking.discovery import find_subjects
from tdt_torch.tracking.mentions import Mentions
from tdt_torch.tracking.space import Space
from tdt_torch.tracking.twins import always_together, described_alike

# These weigh a label's name, and a codebook's description, against all that the turns teach.
NAME_WEIGHT, DESCRIPTION_WEIGHT = 0.6, 1.7


@dataclass(frozen=True)
class Themes:
    """A session may use the themes that are its labels or, if it has none, all of them."""

    number: int
    trained_on: np.ndarray  # [num_sessions], whether the tracker learns from the session
    with_other: bool  # whether talk can be about none of them
    directions: Directions | None  # with what their names and descriptions mean
    first_guess: np.ndarray  # [num_turns], a theme to start each turn from, or -1
    twin_groups: np.ndarray  # [num_states], see `Twins`
    # Nothing holds a discovered theme to its subject. In many rounds of EM it would drift toward a
    # kind of remark, so it gets only five in eight of them.
    anchored: bool = True
    mentions: Mentions | None = None


def labelled_themes(
    dialogue: Dialogue, number: int, names: np.ndarray | None, with_other: bool
) -> Themes:
    """A theme for each of `number` session labels, given the vectors of their names if any."""
    directions = None
    if names is not None:
        space = Space.of(dialogue)
        directions = Directions.first(space, NAME_WEIGHT * space.place_descriptions(names))
    no_guess = np.full(len(dialogue.roles), -1)
    twins = always_together(dialogue.label_slots, number + 1)
    return Themes(number, dialogue.labelled, with_other, directions, no_guess, twins)


def codebook_themes(dialogue: Dialogue, descriptions: np.ndarray, with_other: bool) -> Themes:
    """A theme for each description's vector."""
    space, number = Space.of(dialogue), len(descriptions)
    return Themes(
        number,
        np.ones(len(dialogue.label_slots), bool),
        with_other,
        Directions.first(space, DESCRIPTION_WEIGHT * space.place_descriptions(descriptions)),
        np.full(len(dialogue.roles), -1),
        described_alike(descriptions, number + 1),
        mentions=Mentions(torch.from_numpy(descriptions).float()) if with_other else None,
    )


def discovered_themes(dialogue: Dialogue, most: int, seed: int) -> Themes:
    """A theme for each of the dialogue's subjects, up to `most` of them, largest first."""
    space = None if dialogue.meanings.vectors is None else Space.of(dialogue)
    guess = find_subjects(dialogue, space, most, seed)
    number, every_session = int(guess.max()) + 1, np.ones(len(dialogue.label_slots), bool)
    directions = space and Directions.first(space, torch.zeros(number, len(space.centre)))
    no_twins = np.arange(number + 1)
    return Themes(number, every_session, False, directions, guess, no_twins, anchored=False)
