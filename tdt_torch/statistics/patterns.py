"""All tests on tracked topics, and which of their results count as findings."""

from dataclasses import dataclass

import pandas as pd
import torch

from tdt_torch.statistics.excerpts import Coding
from tdt_torch.statistics.groups import compare_groups, session_groups
from tdt_torch.statistics.leading import leading_rates, leading_table
from tdt_torch.statistics.moves import find_moves
from tdt_torch.statistics.resampling import Bootstrap
from tdt_torch.statistics.switches import switch_table
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import Transcripts

FAMILIES = 4  # of tests: switches, the lead, the lead by topic, and groups


@dataclass(frozen=True)
class Statistics:
    """Each table has `q`, adjusted within its family of tests, and `finding`."""

    switches: pd.DataFrame
    leading: pd.DataFrame
    groups: pd.DataFrame | None
    threshold: float  # the level, shared out among the families; a finding's q is at most this
    units: int  # resampled: the sessions, or those of `statistics.unit`


def find_patterns(
    transcripts: Transcripts,
    tracks: Tracks,
    bootstrap: Bootstrap,
    compare_by: str | None,
    seed: int,
    device: torch.device,
    coding: Coding | None = None,
) -> Statistics:
    """Test the switches, the lead and any groups. With a `coding`, the last two rest on it."""
    moves = find_moves(transcripts, tracks.contentful)
    rates = leading_rates(moves, tracks, transcripts.turns["session"].to_numpy(), coding)
    threshold = bootstrap.level / FAMILIES

    def judged(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(finding=table["q"] <= threshold)

    groups = None
    if compare_by:
        members = session_groups(transcripts.metadata, compare_by)
        groups = judged(compare_groups(members, rates, tracks, bootstrap, seed))
    return Statistics(
        judged(switch_table(moves, tracks, bootstrap.units, device)),
        judged(leading_table(rates, tracks, bootstrap)),
        groups,
        threshold,
        len(bootstrap.weights),
    )


def as_reported(table: pd.DataFrame) -> pd.DataFrame:
    """A table of rates, with any corrections by a coder in place of the tracker's figures."""
    if "corrected" not in table:
        return table
    figures = {"estimate": "corrected", "low": "corrected_low", "high": "corrected_high"}
    figures |= {"count": "coded_count", "out_of": "coded_out_of"}
    return table.assign(**{column: table[source] for column, source in figures.items()})
