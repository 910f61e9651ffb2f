"""The report's tables of what was talked about."""

import numpy as np
import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.figures.figure import confidence
from tdt_torch.reporting.figures.topics import ranked_shares
from tdt_torch.reporting.report.table import Cell, Column, Row, Table, number_column
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import COHERENCE_NAMES, number, rate_with_interval
from tdt_torch.statistics.patterns import Statistics
from tdt_torch.tracking.tracks import MEANINGLESS, OTHER, largest_in_rows

WORDS_SHOWN, EXAMPLES, EXAMPLE_CHARACTERS = 10, 2, 200


def topic_table(results: Results, statistics: Statistics, topics: TopicList) -> Table:
    """Every tracked topic with its size and its words, Other among them."""
    tracks, sessions = results.tracks, results.transcripts.turns["session"].to_numpy(np.int64)
    size = len(tracks.names)
    in_sessions = np.bincount(np.unique(sessions * size + tracks.topic) % size, minlength=size)
    names = [name for name in topics.ranked if topics.turns[name] or name not in tracks.names[-2:]]
    data = pd.DataFrame({"number": range(1, len(names) + 1), "topic": names})
    data["turns"] = data["topic"].map(topics.turns)
    data["sessions"] = in_sessions[data["topic"].map(topics.position)]
    shares = ranked_shares(statistics).set_index("topic")[["estimate", "low", "high"]]
    data = data.join(shares, on="topic").rename(columns={"estimate": "share"})
    data["words"] = [", ".join(topics.words[name][:WORDS_SHOWN]) for name in names]
    # Other has no number, and takes its place among the topics by its size.
    data["number"] = data["number"].astype("Int64").mask(data["topic"].isin(tracks.names[-2:]))
    order = data["turns"].where(data["topic"] != MEANINGLESS, -1)
    data = data.iloc[np.argsort(-order.to_numpy(), kind="stable")]
    examples = _examples(results) if results.output.text else {}

    notes = {name: f"Described as: {text}" for name, text in results.descriptions.items() if text}
    notes[OTHER] = "Talk that fits none of its session's topics."

    def name(row: Row) -> Cell:
        return Cell(
            row["topic"], link=topics.link("topic", target=row["topic"]) * (row["turns"] > 0)
        )

    def share(row: Row) -> Cell:
        estimate, interval = rate_with_interval(row | {"estimate": row["share"]})
        return Cell(estimate, note=interval)

    def words(row: Row) -> Cell:
        if row["topic"] == MEANINGLESS:
            return Cell("These turns are set aside, and no share or test counts them.")
        note = notes.get(row["topic"], "")
        return Cell(row["words"], note=note, quotes=examples.get(topics.position[row["topic"]], ()))

    columns = [
        Column("Topic", "name", name),
        number_column("Turns", "turns"),
        number_column("Sessions", "sessions"),
        Column("Share", "number", share, "of turns with content"),
        Column("Top words", "words", words),
    ]
    if all(topics.shown[name] == name for name in names):
        columns.insert(0, number_column("No.", "number"))
    corrected = " The shares are corrected by the coded excerpts." * (results.agreement is not None)
    note = f"Brackets hold {confidence(results)} intervals.{corrected}"
    note += " The quotations are among the clearest turns, and are not typical." * bool(examples)
    return Table.of("topics", "The topics", note, columns, data)


def coherence_table(results: Results) -> Table:
    """The coherence and the words of each of the topic model's topics, tracked or not."""
    scores, model, listed = results.scores, results.model_topics, results.topics
    measures = [name for name in ("c_v", "c_npmi") if name in scores.by_topic]
    measures = measures or list(scores.by_topic.columns[:1])
    words = listed[listed["rank"] <= WORDS_SHOWN].groupby("topic")["word"].agg(", ".join)
    data = scores.by_topic[measures].assign(
        tracked=model.tracked_of_topic >= 0,
        words=words.reindex(model.names, fill_value="").to_numpy(),
        missing_words=[", ".join(missing) for missing in scores.missing],
    )
    data.insert(0, "topic", model.names)
    data = data[data["words"] != ""].sort_values(
        ["tracked", measures[-1]], ascending=False, kind="stable"
    )

    def with_missing(row: Row) -> Cell:
        missing = row["missing_words"]
        return Cell(row["words"], note=missing and f"Not in the reference: {missing}")

    columns = [
        Column(
            "Topic",
            "name",
            lambda row: Cell(row["topic"], note="not tracked" * (not row["tracked"])),
        ),
        *(
            number_column(COHERENCE_NAMES[name], name, 2, f"random: {number(baseline, 2)}")
            for name, baseline in scores.random[measures].mean().items()
        ),
        Column("Top words", "words", with_missing),
    ]
    note = "Under each heading is the mean score of lists of random words."
    return Table.of("coherence", "Coherence of each topic", note, columns, data)


def _examples(results: Results) -> dict[int, list[tuple[str, str]]]:
    """For each topic's position, sure turns from different sessions, and their addresses."""
    tracks, turns = results.tracks, results.transcripts.turns
    owners = np.append(results.model_topics.tracked_of_topic, -1)
    leading, share = largest_in_rows(results.proportions)
    length = np.minimum(turns["text"].str.len().to_numpy(), EXAMPLE_CHARACTERS / 2)
    fit = tracks.probability * (0.1 + share * (owners[leading] == tracks.label))
    merit = length * np.where(tracks.off_label, share, fit)
    best = np.flatnonzero(tracks.contentful)
    best = best[np.argsort(-merit[best], kind="stable")]
    ranked = pd.DataFrame({"topic": tracks.topic[best], "session": turns["session"].iloc[best]})
    chosen = ranked.drop_duplicates().groupby("topic").head(EXAMPLES)["topic"]
    rows = turns.iloc[chosen.index][["session", "turn", "text"]].to_numpy()
    examples: dict[int, list[tuple[str, str]]] = {}
    for own, (session, turn, text) in zip(chosen, rows, strict=True):
        quote = text[:EXAMPLE_CHARACTERS] + "…" * (len(text) > EXAMPLE_CHARACTERS)
        examples.setdefault(own, []).append((quote, f"#session={session + 1}&turn={turn}"))
    return examples
