"""The CSV files of a run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.statistics.transitions import difference, topic_shares

RANKED_LABELS = 50  # session_labels.csv has this many for each session.


def tables(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table of these results, with its file's name less the ending."""
    yield "turns", results.turns
    yield "proportions", _proportions(results)
    yield "topics", results.topics
    yield "coherence", _coherence(results)
    yield "transitions", results.transitions
    yield "difference", difference(results.transitions)
    yield "sessions", _sessions(results)
    yield "session_labels", _session_labels(results)
    yield "session_transitions", _with_metadata(results, results.session_transitions)
    shares = topic_shares(results.transcripts, results.tracks)
    yield "session_topics", _with_metadata(results, shares)
    if results.confusion is not None:
        yield "confusion", results.confusion
    if results.agreement is not None:
        yield "agreement", results.agreement
    if statistics := results.statistics:
        yield "switches", statistics.switches
        leading = pd.concat([statistics.leading, statistics.speakers])
        yield "who_leads", leading.assign(finding=leading["finding"].eq(True))
        yield "session_measures", _session_measures(results, statistics.sessions)
        for name, table in (("groups", statistics.groups), ("effects", statistics.effects)):
            if table is not None:
                yield name, table


def _proportions(results: Results) -> pd.DataFrame:
    turns = results.transcripts.turns
    order = turns["row"].argsort(kind="stable").to_numpy()
    cells = results.proportions[order].sorted_indices().tocoo()
    kept = cells.data >= results.output.min_share
    rows = order[cells.row[kept]]
    return pd.DataFrame(
        {
            "session": results.session_ids(turns["session"].to_numpy()[rows]),
            "turn": turns["turn"].to_numpy()[rows],
            "topic": pd.Categorical.from_codes(cells.col[kept], results.model_topics.names),
            "share": cells.data[kept].astype(float).round(4),
        }
    )


def _coherence(results: Results) -> pd.DataFrame:
    scores = results.scores
    table = scores.by_topic.assign(missing_words=[" ".join(words) for words in scores.missing])
    table.insert(0, "topic", results.model_topics.names)
    return table


def _sessions(results: Results) -> pd.DataFrame:
    sessions = results.transcripts.sessions
    table = pd.DataFrame({"session": sessions.index, "labels": sessions["labels"].map("; ".join)})
    table["turns"] = np.bincount(results.transcripts.turns["session"], minlength=len(sessions))
    return _with_metadata(results, table)


def _session_measures(results: Results, measures: pd.DataFrame) -> pd.DataFrame:
    # A model in R would take the report's `session_number` for the study's own, so it is left out.
    table = measures.assign(session=results.session_ids(measures["session"].to_numpy()))
    metadata = results.transcripts.metadata.reset_index(drop=True)
    return table.join(metadata.rename(columns={name: f"{name}_metadata" for name in table}))


def _session_labels(results: Results) -> pd.DataFrame:
    cells = results.tracks.session_shares.tocoo()
    labels = pd.Categorical.from_codes(cells.col, results.tracks.labels)
    table = pd.DataFrame({"session": cells.row, "label": labels, "share": cells.data.astype(float)})
    table = table.sort_values(["session", "share", "label"], ascending=[True, False, True])
    table.insert(1, "rank", table.groupby("session").cumcount() + 1)
    return _identified(results, table[table["rank"] <= RANKED_LABELS].round({"share": 6}))


def _identified(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """Put the user's ids in place of the sessions' positions, and the report's numbers beside."""
    positions = table["session"].to_numpy()
    table = table.assign(session=results.session_ids(positions)).reset_index(drop=True)
    table.insert(1, "session_number", positions + 1)
    return table


def _with_metadata(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    metadata = results.transcripts.metadata.astype("category").iloc[table["session"]]
    table = _identified(results, table)
    metadata = metadata.rename(columns={name: f"{name}_metadata" for name in table})
    return table.join(metadata.reset_index(drop=True))
