"""The report's tables of groups, of outcome and time, and of agreement with a coder."""

from dataclasses import replace
from functools import partial

import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.figures.figure import confidence
from tdt_torch.reporting.report.move_tables import RATE_COLUMNS, TEST_COLUMNS, rate_note
from tdt_torch.reporting.report.table import (
    FIRST_ROWS,
    Cell,
    Column,
    Row,
    Table,
    rate_cell,
    verdict_columns,
)
from tdt_torch.reporting.sizes import ranked_effects, ranked_groups
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import (
    RATES,
    counted,
    describe_effect,
    describe_level,
    name_measure,
    number,
    percent,
    points,
)
from tdt_torch.statistics.design import Design, Term
from tdt_torch.statistics.patterns import as_reported

FIRST_EFFECTS = 5  # Their sentences are long and alike, so fewer rows are unfolded.
# Each is a metric's key, its name, whether it is a share, and what it means.
GOLD_SCORES = (
    ("topic_accuracy", "Reported topic agrees", True, "Of the coded turns with content."),
    (
        "topic_kappa",
        "Cohen's kappa",
        False,
        "The same beyond chance: 0 is chance, and 1 is perfect.",
    ),
    (
        "topic_matrix_error",
        "Transitions misplaced",
        True,
        "Of the adjacent turns with content, the part that would have to move to another cell to "
        "give the coder's matrices.",
    ),
    (
        "accuracy",
        "Likeliest label agrees",
        True,
        "Of the turns coded with a label. This is the column “label” of turns.csv, which is never "
        "Other or Meaningless talk, and which the tables here do not use.",
    ),
    (
        "window_diff",
        "WindowDiff of the labels",
        False,
        "The part of short stretches of talk in which the tracker and the coder count a different "
        "number of changes: 0 is perfect.",
    ),
    (
        "nmi",
        "Normalised mutual information",
        False,
        "How much the labels tell of the codes, whatever their names: 0 is nothing, and 1 is all.",
    ),
    (
        "ari",
        "Adjusted Rand index",
        False,
        "Whether both put the same turns together, whatever their names: 0 is chance, and 1 is "
        "perfect.",
    ),
)


def group_table(results: Results, groups: pd.DataFrame, topics: TopicList) -> Table:
    """A row for each measure, and a column for each group."""
    data = ranked_groups(as_reported(groups))
    data = data[data.groupby(["measure", "role", "topic"])["out_of"].transform("sum") > 0]
    by_measure: dict[tuple[str, ...], list[Row]] = {}
    for row in data.to_dict("records"):
        by_measure.setdefault((row["measure"], row["role"], row["topic"]), []).append(row)
    rows = [cells[0] | {"cells": cells} for cells in by_measure.values()]

    def measure(row: Row) -> Cell:
        base = RATES[row["measure"]].base if row["measure"] in RATES else "the turns with content"
        return Cell(name_measure(row, topics.shown.__getitem__), note=f"of {base}")

    def rate(group: int, row: Row) -> Cell:
        return rate_cell(row["cells"][group], topics.measure_link(row, group=group))

    def detectable(row: Row) -> str:
        return "none" if row["detectable"] > 1 else points(row["detectable"], " points")

    columns = [Column("Measure", "name", measure)]
    columns += [
        Column(
            str(cell["group"]), "number", partial(rate, at), counted(cell["sessions"], "session")
        )
        for at, cell in enumerate(rows[0]["cells"] if rows else [])
    ]
    columns += [Column("Could have found", "number", detectable, "a difference of")]
    title = f"The groups of {results.settings['compare_by']}"
    note = f"Findings come first, largest first. {rate_note(results)}"
    data = data[["group", "sessions", *RATE_COLUMNS, *TEST_COLUMNS]]
    return Table.of("groups", title, note, columns + verdict_columns(), data, rows)


def effect_table(
    results: Results, effects: pd.DataFrame, design: Design, term: Term, topics: TopicList
) -> Table:
    """Each slope on one term, as a sentence and as a number."""
    data = ranked_effects(effects[effects["term"] == term.name]).drop(columns="size")
    data = data.dropna(subset="estimate")

    def measure(row: Row) -> Cell:
        return Cell(name_measure(row, topics.shown.__getitem__), note=describe_level(row).lower())

    def sentence(row: Row) -> str:
        return topics.with_words(describe_effect(row, design))

    def slope(row: Row) -> Cell:
        estimate, low, high = (points(row[end], "") for end in ("estimate", "low", "high"))
        return Cell(estimate, note="" if pd.isna(row["low"]) else f"({low} to {high})")

    columns = [
        Column("Measure", "name", measure),
        Column("Slope", "number", slope),
        *verdict_columns(),
        Column("In words", "words", sentence),
    ]
    note = (
        f"A slope is in percentage points for each {term.step} of {term.name}. Findings come "
        f"first, largest first. Brackets hold {confidence(results)} intervals."
    )
    name = "time" if term is design.time else "outcome"
    table = Table.of(name, f"The talk and {term.name}", note, columns, data)
    return replace(table, first_rows=max(FIRST_EFFECTS, int(data["finding"][:FIRST_ROWS].sum())))


def gold_table(results: Results) -> Table:
    """The agreement with a `gold` column, with each score explained."""
    rows = [
        {"metric": f"gold/{key}", "name": name, "value": value, "meaning": meaning}
        | {"written": percent(value) if is_share else number(value, 2)}
        for key, name, is_share, meaning in GOLD_SCORES
        if (value := results.metrics.get(f"gold/{key}")) is not None
    ]
    columns = [
        Column("Score", "name", lambda row: row["name"]),
        Column("Value", "number", lambda row: row["written"]),
        Column("Meaning", "words", lambda row: row["meaning"]),
    ]
    data = pd.DataFrame(rows, columns=["metric", "name", "value", "meaning"])
    return Table.of("gold", "Agreement with the gold column", "", columns, data, rows)


def coded_table(results: Results, agreement: pd.DataFrame, topics: TopicList) -> Table:
    """The agreement on the coded excerpts: overall, for each topic and for switches."""
    by_subject: dict[tuple[str, str], Row] = {}
    for row in agreement.to_dict("records"):
        name = topics.shown.get(row["topic"], row["topic"]) if row["of"] == "topics" else "Switches"
        subject = {"between": row["between"], "name": name}
        by_subject.setdefault((row["between"], name), subject)[row["measure"]] = row

    def kappa(row: Row) -> Cell:
        estimate, low, high = (number(row["kappa"][end], 2) for end in ("estimate", "low", "high"))
        return Cell(estimate, "" if pd.isna(row["kappa"]["low"]) else f"({low} to {high})")

    def rate(measure: str, row: Row) -> Cell | str:
        return rate_cell(row[measure]) if measure in row else ""

    columns = [
        Column("Topic", "name", lambda row: row["name"]),
        Column("Between", "words", lambda row: row["between"]),
        Column("Kappa", "number", kappa),
        Column("Accuracy", "number", partial(rate, "accuracy"), "of the coded turns"),
        Column("Precision", "number", partial(rate, "precision"), "of the tracker's turns"),
        Column("Recall", "number", partial(rate, "recall"), "of the coder's turns"),
    ]
    note = (
        "Kappa is agreement beyond chance: 0 is chance, and 1 is perfect. Precision is the part of "
        "the tracker's turns on a topic that the coder gave it too, and recall is the reverse. "
        "Between two coders, the second stands in the tracker's place. Brackets hold "
        f"{confidence(results)} intervals."
    )
    title, rows = "Agreement on the coded excerpts", list(by_subject.values())
    return Table.of("agreement", title, note, columns, agreement, rows)
