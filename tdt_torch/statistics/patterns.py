"""All tests on tracked topics, and which of their results count as findings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from tdt_torch.compute.devices import CPU
from tdt_torch.statistics.corrections import corrections
from tdt_torch.statistics.design import Design
from tdt_torch.statistics.effects import relate
from tdt_torch.statistics.excerpts import Coding
from tdt_torch.statistics.groups import compare_groups
from tdt_torch.statistics.leading import leading_table
from tdt_torch.statistics.moves import find_moves, speakers_moves
from tdt_torch.statistics.rates import Rates
from tdt_torch.statistics.session_measures import session_measures
from tdt_torch.statistics.switches import switch_table
from tdt_torch.statistics.verdicts import Rules
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import Transcripts


@dataclass(frozen=True)
class Statistics:
    """Each table of tests has `q`, adjusted within its family, `finding` and `detectable`."""

    switches: pd.DataFrame
    leading: pd.DataFrame
    speakers: pd.DataFrame | None  # as `leading`, for each speaker where a role has several
    groups: pd.DataFrame | None
    effects: pd.DataFrame | None
    effect_points: pd.DataFrame | None
    sessions: pd.DataFrame  # each session's measures
    design: Design
    rules: Rules
    one_label: int  # as `sessions_with_one_label`; above 0, the tracker's rates are not given

    @property
    def threshold(self) -> float:
        """A finding's q is at most this, unless its measure is the primary one."""
        return self.rules.threshold

    @property
    def units(self) -> int:
        """How many independent units the tests rest on."""
        return self.design.independent.size


def find_patterns(
    transcripts: Transcripts,
    tracks: Tracks,
    design: Design,
    seed: int = 0,
    device: torch.device = CPU,
    coding: Coding | None = None,
    one_label: int = 0,
) -> Statistics:
    """Estimate and test all that the design asks for.

    With a `coding`, the tests of the lead and of groups rest on it. `one_label` comes from
    `sessions_with_one_label`, and if there are any, the tracker's changes of topic do not count.
    """
    sessions, units = transcripts.turns["session"].to_numpy(), design.independent.units
    rules, moves = Rules.of(design, tracks.names[:-1]), find_moves(transcripts, tracks.contentful)
    # A coder sees changes of topic in any session.
    by_coder = corrections(moves, tracks, sessions, coding) if coding else None
    moves = moves.emptied() if one_label else moves
    rates = Rates.of(moves, tracks, sessions, by_coder)

    by_speaker, speakers = [], None
    if not one_label and (apart := speakers_moves(transcripts, tracks.contentful)):
        by_speaker = [Rates.of(apart, tracks, sessions)]
        estimates = by_speaker[0].estimates(np.ones(len(units), bool), units, rules.level)
        speakers = pd.concat([table[:1] for table in estimates[:-1]], ignore_index=True)
    groups, effects = None, None
    if design.groups is not None:
        groups = compare_groups(design.groups, rates, design, rules, seed, device)
    if design.outcome or design.time:
        effects = relate(rates, design, rules)
    return Statistics(
        switches=switch_table(moves, tracks, units, rules, device),
        leading=leading_table(rates, units, rules),
        speakers=speakers,
        groups=groups,
        effects=effects.table if effects else None,
        effect_points=effects.points if effects else None,
        sessions=session_measures([rates, *by_speaker]),
        design=design,
        rules=rules,
        one_label=one_label,
    )


def sessions_with_one_label(label_slots: np.ndarray) -> int:
    """How many sessions may use just one topic, if most do, and otherwise 0.

    `label_slots` is [num_sessions, num_slots], the topics that each may use, padded with -1. If
    most have one, that is how the study was labelled, and no sign that the talk keeps to a topic.
    """
    single = (label_slots >= 0).sum(axis=1) == 1
    return int(single.sum()) if single.mean() > 0.5 else 0


def as_reported(table: pd.DataFrame) -> pd.DataFrame:
    """A table of rates, with any corrections by a coder in place of the tracker's figures."""
    if "corrected" not in table:
        return table
    figures = {"estimate": "corrected", "low": "corrected_low", "high": "corrected_high"}
    figures |= {"count": "coded_count", "out_of": "coded_out_of"}
    return table.assign(**{column: table[source] for column, source in figures.items()})
