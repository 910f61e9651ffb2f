"""A run's pictures, drawn once for the files, the report and TensorBoard."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tdt_torch.pipeline.results import Results
from tdt_torch.plda.topics import Topics
from tdt_torch.reporting.drawing import (
    BLUE,
    GRAY,
    ROLE_COLOURS,
    Picture,
    canvas,
    house_style,
    name_rows,
    render,
    room_for,
    short,
)
from tdt_torch.reporting.effect_figures import effect_figures
from tdt_torch.reporting.heatmaps import MAX_TOPICS, heatmaps
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import as_reported
from tdt_torch.text.privacy import session_titles
from tdt_torch.transcripts.tables import ROLES

LEADING_TOPICS = 5
MEASURES = {
    "switch": "Switches topic",
    "followed": "Is followed after a switch",
    "lead": "Share of followed switches",
}


def draw(results: Results) -> dict[str, Picture]:
    """Without statistics, as in a multirun's job: the heatmaps alone, and no PDF."""
    with house_style():
        return {name: render(figure, bool(results.statistics)) for name, figure in _all(results)}


def _all(results: Results) -> Iterator[tuple[str, Figure]]:
    yield from heatmaps(results)
    if results.statistics:
        yield "session", _session(results)
        rates = as_reported(results.statistics.leading)
        rates = rates[rates["topic"] == ALL_TOPICS]
        if rates["estimate"].notna().any():
            yield "who_leads", _who_leads(rates)
        yield from effect_figures(results.statistics)
        if results.scores.by_topic.notna().any(axis=None):
            yield "coherence", _coherence(results)


def _session(results: Results) -> Figure:
    """The paper's view of one session: the shares of its leading topics, turn by turn."""
    transcripts, topics = results.transcripts, results.model_topics
    sessions = transcripts.turns["session"].to_numpy()
    richness = transcripts.sessions["labels"].map(len).clip(upper=LEADING_TOPICS)
    typical = -np.abs(np.bincount(sessions, minlength=len(richness)) - 100)
    session = (results.output.session or np.lexsort((typical, richness))[-1] + 1) - 1
    turns = np.flatnonzero(sessions == session)
    shares = results.proportions[turns].toarray() * results.tracks.contentful[turns, None]
    totals = shares.sum(axis=0)
    # Labels come first, and discovered topics fill what places are left.
    leading = np.lexsort((-totals, topics.tracked_of_topic < 0, totals == 0))[:LEADING_TOPICS]

    names = [_numbered(topics, topic) for topic in leading]
    figure, axes = canvas(7, 0.55 * len(names), room_for(names), 0.55, top=0.7)
    roles = transcripts.turns["role"].to_numpy()[turns]
    width = float(np.clip(400 / max(len(turns), 1), 0.3, 6))
    for role in np.unique(roles):
        own = np.flatnonzero(roles == role)
        floors = np.repeat(np.arange(len(names)) + 0.42, len(own))
        tops = floors - 0.84 * shares[np.ix_(own, leading)].T.ravel()
        style = {"color": ROLE_COLOURS[ROLES[role]], "label": ROLES[role], "linewidth": width}
        axes.vlines(np.tile(own + 1, len(names)), floors, tops, **style)  # type: ignore[arg-type]
    axes.hlines(np.arange(len(names)) + 0.42, 0, len(turns) + 1, "#bbbbbb", linewidth=0.5)
    axes.set(xlim=(0, len(turns) + 1), ylim=(len(names) - 0.5, -0.5), xlabel="Turn")
    axes.spines["left"].set_visible(False)
    name_rows(axes, names)
    title = short(session_titles(transcripts)[session])
    axes.set_title(f"{title}: its leading topics' shares of each turn's words", pad=24)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 0.98), ncols=3, borderaxespad=0)
    return figure


def _who_leads(table: pd.DataFrame) -> Figure:
    overall = table.set_index(["role", "measure"])
    names = list(MEASURES.values())
    figure, axes = canvas(5, 1.9, room_for(names), 0.55, top=0.7)
    for role, offset, marker in (("patient", -0.15, "o"), ("counselor", 0.15, "s")):
        rates, rows = overall.loc[role].loc[list(MEASURES)], np.arange(len(names)) + offset
        axes.hlines(rows, rates["low"], rates["high"], ROLE_COLOURS[role], linewidth=2)
        axes.plot(rates["estimate"], rows, marker, color=ROLE_COLOURS[role], label=role)
    axes.vlines(0.5, 1.6, 2.4, GRAY, linestyles="dashed", linewidth=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5), xlabel="Rate, with its interval")
    name_rows(axes, names)
    axes.set_title("Who leads" + ", by the coder's topics" * ("corrected" in table), pad=24)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    return figure


def _coherence(results: Results) -> Figure:
    scores, topics = results.scores, results.model_topics
    measure = "c_npmi" if "c_npmi" in scores.by_topic else scores.by_topic.columns[0]
    sizes = results.proportions.sum(axis=0)
    largest = np.argsort(-sizes, kind="stable")[: MAX_TOPICS + 20]
    values = scores.by_topic[measure].iloc[largest].sort_values(ascending=False, kind="stable")
    names = [_numbered(topics, topic) for topic in values.index]

    figure, axes = canvas(5, max(1, 0.16 * len(names)), room_for(names), 0.55, top=0.7)
    axes.axvspan(
        *scores.random[measure].quantile([0.05, 0.95]), color="#e4e4e4", label="random words"
    )
    rows, latent = np.arange(len(names)), values.index < topics.num_latent
    axes.hlines(rows, 0, 1, "#eeeeee", linewidth=0.5, transform=axes.get_yaxis_transform())
    for chosen, marker, colour, label in (
        (~latent, "o", BLUE, "label"),
        (latent, "x", GRAY, "discovered"),
    ):
        if chosen.any():
            axes.plot(values[chosen], rows[chosen], marker, color=colour, label=label, markersize=5)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=measure.upper())
    name_rows(axes, names)
    some = f"the {len(names)} largest topics" if len(names) < len(topics) else "each topic"
    axes.set_title(f"Coherence of {some}", pad=24)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return figure


def _numbered(topics: Topics, topic: int) -> str:
    number = topics.tracked_of_topic[topic] + 1
    return (f"{number}. " if number and topics.labels else "") + short(topics.names[topic])
