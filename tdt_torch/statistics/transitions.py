"""The paper's two transition matrices: the topics of adjacent turns by the two roles."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tdt_torch.statistics.resampling import Bootstrap
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES, THIRD_PARTY, Transcripts

DIRECTIONS = ("patient_to_counselor", "counselor_to_patient")  # by the earlier turn's role
TRANSITION_COLUMNS = ["direction", "from_topic", "to_topic"]


def replies(transcripts: Transcripts) -> np.ndarray:
    """The turns by the patient or the counselor that come straight after one by the other."""
    sessions, roles = (transcripts.turns[name].to_numpy() for name in ("session", "role"))
    party = roles != THIRD_PARTY
    joined = party[:-1] & party[1:] & (np.diff(sessions) == 0) & (np.diff(roles) != 0)
    return np.flatnonzero(joined) + 1


def session_transitions(transcripts: Transcripts, tracks: Tracks) -> pd.DataFrame:
    """`session` (a position), `direction, from_topic, to_topic, count`, for counts above zero."""
    sessions, roles = (transcripts.turns[name].to_numpy() for name in ("session", "role"))
    earlier = replies(transcripts) - 1
    topic = tracks.topic
    pairs = pd.DataFrame(
        {
            "session": sessions[earlier],
            "direction": pd.Categorical.from_codes(roles[earlier], DIRECTIONS),
            "from_topic": pd.Categorical.from_codes(topic[earlier], tracks.names),
            "to_topic": pd.Categorical.from_codes(topic[earlier + 1], tracks.names),
        }
    )
    return (
        pairs.groupby(["session", *TRANSITION_COLUMNS], observed=True)
        .size()
        .reset_index(name="count")
    )


def total_transitions(by_session: pd.DataFrame, bootstrap: Bootstrap | None) -> pd.DataFrame:
    """The sum, with each cell's probability given its row and, by a bootstrap, an interval."""
    cells = by_session.groupby(TRANSITION_COLUMNS, observed=True)
    totals = cells["count"].sum().reset_index()
    rows = totals.groupby(TRANSITION_COLUMNS[:2], observed=True)
    totals["probability"] = totals["count"] / rows["count"].transform("sum")
    if bootstrap is None or totals.empty:
        return totals

    cell, row = cells.ngroup().to_numpy(), rows.ngroup().to_numpy()
    counts, sessions = by_session["count"].to_numpy(), by_session["session"].to_numpy()
    shape = (len(totals), len(bootstrap.units))
    in_cell = csr_array((counts, (cell, sessions)), shape=shape)
    in_row = csr_array((counts, (row[cell], sessions)), shape=shape)
    low, high = bootstrap.interval(in_cell, in_row, row)
    return totals.assign(low=low, high=high)


def difference(totals: pd.DataFrame) -> pd.DataFrame:
    """Both directions' counts side by side, and (patient → counselor) − (counselor → patient)."""
    counts = {name: totals["count"].where(totals["direction"] == name, 0) for name in DIRECTIONS}
    table = (
        totals.assign(**counts)
        .groupby(TRANSITION_COLUMNS[1:], observed=True)[list(DIRECTIONS)]
        .sum()
    )
    return table.assign(difference=table[DIRECTIONS[0]] - table[DIRECTIONS[1]]).reset_index()


def topic_shares(transcripts: Transcripts, tracks: Tracks) -> pd.DataFrame:
    """`session` (a position), `role, topic, turns`, and their `share` of the role's turns."""
    turns = transcripts.turns[["session"]].assign(
        role=pd.Categorical.from_codes(transcripts.turns["role"], ROLES),
        topic=pd.Categorical.from_codes(tracks.topic, tracks.names),
    )
    table = turns.groupby(list(turns), observed=True).size().reset_index(name="turns")
    spoken = table.groupby(["session", "role"], observed=True)["turns"].transform("sum")
    return table.assign(share=table["turns"] / spoken)
