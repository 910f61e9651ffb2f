"""The paper's view of one session: the shares of its leading topics, turn by turn."""

from collections.abc import Iterator

import numpy as np

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.axes import AXIS_HEIGHT, Scale, key, x_axis
from tdt_torch.reporting.drawing.lettering import short, width_of
from tdt_torch.reporting.drawing.shapes import ROLE_COLOURS, Box, Drawing, Line, Text
from tdt_torch.reporting.figures.figure import Figure
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.text.privacy import session_titles
from tdt_torch.transcripts.tables import ROLES

LEADING_TOPICS, TYPICAL_TURNS = 5, 100
WIDTH, ROW, TOP = 600, 48, 26
MAX_BARS = 300  # A longer session's turns are averaged in runs, for each role.


def featured_session(results: Results) -> int:
    """The position of `output.session`, or else of a session of many topics and a usual length."""
    if results.output.session:
        return results.output.session - 1
    sessions, tracks = results.transcripts.turns["session"].to_numpy(np.int64), results.tracks
    size, kinds = len(results.transcripts.sessions), len(tracks.names)
    pairs = np.unique((sessions * kinds + tracks.topic)[tracks.contentful])
    richness = np.bincount(pairs // kinds, minlength=size).clip(max=LEADING_TOPICS)
    oddness = np.abs(np.bincount(sessions, minlength=size) - TYPICAL_TURNS)
    return int(np.lexsort((oddness, -richness))[0])


def session(results: Results, topics: TopicList) -> Iterator[Figure]:
    """A row of bars for each of the featured session's leading topics."""
    transcripts, model, featured = (
        results.transcripts,
        results.model_topics,
        featured_session(results),
    )
    turns = slice(*transcripts.starts[featured : featured + 2])
    proportions, contentful = results.proportions[turns], results.tracks.contentful[turns]
    totals = contentful @ proportions
    # Tracked topics come first, and the others fill what places are left.
    leading = np.lexsort((-totals, model.tracked_of_topic < 0, totals == 0))[:LEADING_TOPICS]
    shares = proportions[:, leading].toarray() * contentful[:, None]
    roles, every = transcripts.turns["role"].to_numpy()[turns], model.names
    names = [short(topics.shown.get(every[at], every[at])) for at in leading]

    left, bottom = width_of(names) + 12, TOP + ROW * len(names)
    scale = Scale(0.5, len(roles) + 0.5, left, left + WIDTH)
    shapes = x_axis(scale, TOP, bottom, "Turn", least_step=1)
    floors = range(TOP + ROW, bottom + 1, ROW)
    for name, floor in zip(names, floors, strict=True):
        shapes += [Text(left - 10, floor - 12, name, "end"), Line(left, floor, scale.end, floor)]
    run = -(-len(roles) // MAX_BARS)
    width, spoke = min(0.8 * run * WIDTH / len(roles), 14), np.unique(roles)
    for start in range(0, len(roles), run):
        x, span = scale(start + (run + 1) / 2) - width / 2, slice(start, start + run)
        for role in np.unique(roles[span]):
            heights = (ROW - 8) * shares[span][roles[span] == role].mean(axis=0)
            shapes += [
                Box(x, floor - height, width, height, ROLE_COLOURS[ROLES[role]])
                for floor, height in zip(floors, heights.tolist(), strict=True)
                if height > 0.3
            ]
    shapes += key(left, 10, [(ROLES[role], ROLE_COLOURS[ROLES[role]]) for role in spoke])
    yield Figure(
        "session",
        f"The leading topics of {session_titles(transcripts)[featured]}",
        "Each topic's share of a turn's words, from the topic model and with no regard to the "
        "turns around it. A full bar is all of the turn's words.",
        Drawing(scale.end + 16, bottom + AXIS_HEIGHT, shapes),
    )
