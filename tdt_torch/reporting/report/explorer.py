"""What the report's session explorer needs: each turn's topic and, if asked for, its words."""

import base64
import json
import zlib
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.figures.session import featured_session
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.statistics.moves import find_moves
from tdt_torch.statistics.patterns import Statistics
from tdt_torch.text.privacy import session_titles
from tdt_torch.tracking.tracks import largest_in_rows

VECTOR_TOPICS = 3  # The recurrence plot compares this many of each turn's largest shares.
MAX_SPEECH = 80_000_000  # A page with more characters of speech is too slow to open.
# A turn's `flags` hold its role in the two lowest bits, and these above them. turns.js reads them.
MOVE, FOLLOWED = 4, 8


def explorer_data(results: Results, statistics: Statistics, topics: TopicList) -> dict[str, Any]:
    """The sessions and their turns, for the page to read as JSON."""
    transcripts, tracks, groups = results.transcripts, results.tracks, statistics.design.groups
    # The statistics' own moves are marked, so that a count and the turns behind it always agree.
    moves = find_moves(transcripts, tracks.contentful)
    topic, flags = tracks.topic, transcripts.turns["role"].to_numpy("u1", copy=True)
    now = topic[moves.turn]
    followed = (now != topic[moves.earlier]) & (moves.reply >= 0) & (topic[moves.reply] == now)
    flags[moves.turn] |= (MOVE + FOLLOWED * followed).astype("u1")
    vector_topics, vector_shares = _largest_shares(results.proportions)
    arrays = {
        "flags": flags,
        "topics": topic,
        "speakers": transcripts.turns["speaker"].to_numpy(),
        "percents": np.round(100 * tracks.probability),
        "vectorTopics": vector_topics,
        "vectorShares": np.round(63 * vector_shares * tracks.contentful[:, None]),
    }
    return {
        "titles": session_titles(transcripts),
        "labels": transcripts.sessions["labels"].map("; ".join).tolist(),
        "starts": transcripts.starts.tolist(),
        "groups": [] if groups is None else list(map(str, groups.categories)),
        "groupOf": [] if groups is None else groups.codes.tolist(),
        "featured": featured_session(results),
        "names": [topics.shown[name] for name in tracks.names],
        "arrays": {name: _packed(array) for name, array in arrays.items()},
    }


def speech(results: Results) -> list[str]:
    """A line of JSON for each session, with its turns' words. It ends at MAX_SPEECH characters.

    Without `output.text` there are no lines.
    """
    if not results.output.text:
        return []
    texts, lines, size = results.transcripts.turns["text"].tolist(), [], 0
    for start, end in pairwise(results.transcripts.starts):
        # With no "<" in it, nothing that anyone said can end the element that holds it.
        line = json.dumps(texts[start:end], ensure_ascii=False).replace("<", r"\u003c")
        if (size := size + len(line)) > MAX_SPEECH:
            break
        lines.append(line)
    return lines


def _packed(array: np.ndarray) -> tuple[int, str]:
    """The bytes that each of these whole numbers takes, and the numbers deflated, in base64."""
    width = np.min_scalar_type(int(array.max(initial=0))).itemsize
    return width, base64.b64encode(zlib.compress(array.astype(f"<u{width}").tobytes(), 1)).decode()


def _largest_shares(proportions: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each turn's largest topics and their shares, both [num_turns, VECTOR_TOPICS]."""
    rest, found = proportions.sorted_indices(), []
    for _ in range(VECTOR_TOPICS):
        topics, shares = largest_in_rows(rest)
        rest.data[rest.indices == np.repeat(topics, np.diff(rest.indptr))] = 0
        found.append((np.maximum(topics, 0), shares))
    all_topics, all_shares = zip(*found, strict=True)
    return np.column_stack(all_topics), np.column_stack(all_shares)
