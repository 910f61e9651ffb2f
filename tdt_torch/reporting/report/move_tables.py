"""The report's tables of how the talk moved, and who moved it."""

from functools import partial

import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.figures.figure import confidence
from tdt_torch.reporting.report.table import (
    Cell,
    Column,
    Row,
    Table,
    number_column,
    rate_cell,
    verdict_columns,
)
from tdt_torch.reporting.sizes import ranked_leads, ranked_switches
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import RATES, number, percent
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported

PARTIES = ("patient", "counselor")
RATE_COLUMNS = ["topic", "role", "measure", "count", "out_of", "estimate", "low", "high"]
TEST_COLUMNS = ["p", "q", "detectable", "finding", "verdict"]


def switch_table(statistics: Statistics, topics: TopicList) -> Table:
    """Every kind of switch, against the count that chance would give."""

    def count(row: Row) -> Cell:
        link = topics.link("switch", row["from_topic"], row["to_topic"], role=row["role"])
        return Cell(number(row["count"]), link=link * (row["count"] > 0))

    columns = [
        Column("From", "name", lambda row: topics.shown[row["from_topic"]]),
        Column("To", "name", lambda row: topics.shown[row["to_topic"]]),
        Column("By", "words", lambda row: row["role"]),
        Column("Count", "number", count),
    ]
    data = ranked_switches(statistics.switches).drop(columns="size")
    if data["q"].isna().all():
        return Table.of("switches", "Every change of topic", "", columns, data.iloc[:, :4])
    columns += [
        number_column("Expected", "expected", 1),
        number_column("Ratio", "ratio", 2),
        number_column("Could have found", "detectable", 1, "a ratio of"),
        number_column("z", "z", 1),
        *verdict_columns(),
    ]
    note = (
        "Findings come first, largest first, and then the commonest. “Expected” is the count by "
        "chance, given which topics each session has and how often each is left and entered. "
        "“Ratio” is the count over that, z is their distance in standard errors, and q is the "
        "p-value adjusted for the number of tests."
    )
    return Table.of("switches", "Every change of topic, against chance", note, columns, data)


def lead_table(results: Results, statistics: Statistics, topics: TopicList) -> Table:
    """Each role's rates over all topics."""
    table = as_reported(statistics.leading)
    data = ranked_leads(table[table["topic"] == ALL_TOPICS]).sort_index()
    cells = {(row["measure"], row["role"]): row for row in data.to_dict("records")}

    def rate(role: str, row: Row) -> Cell:
        own = cells[row["measure"], role]
        return rate_cell(own, topics.measure_link(own))

    columns = [
        Column("Measure", "name", _measure),
        *(Column(role.title(), "number", partial(rate, role)) for role in PARTIES),
        *verdict_columns(),
    ]
    rows = [cells[measure, PARTIES[0]] for measure in RATES]
    note = (
        f"{rate_note(results)} A session's first turn with content has no topic to keep or change, "
        "and is not counted. Only the lead is tested, against one half."
    )
    return Table.of(
        "who_leads", "Who leads", note, columns, data[RATE_COLUMNS + TEST_COLUMNS], rows
    )


def speaker_table(results: Results, speakers: pd.DataFrame) -> Table:
    """Each speaker's rates, where a role has several."""
    cells = {(row["role"], row["measure"]): row for row in speakers.to_dict("records")}

    def rate(measure: str, row: Row) -> Cell:
        return rate_cell(cells[row["role"], measure])

    columns = [Column("Speaker", "name", lambda row: row["role"].capitalize())]
    columns += [
        Column(RATES[measure].name, "number", partial(rate, measure), f"of {RATES[measure].base}")
        for measure in ("switch", "followed", "lead")
    ]
    note = (
        "In the sessions where a role has several speakers. Here a switch is followed when the "
        "next other speaker keeps its topic, whatever their role. Brackets hold "
        f"{confidence(results)} intervals."
    )
    note += " These rates rest on the tracker alone." * (results.agreement is not None)
    rows = [{"role": speaker} for speaker in speakers["role"].unique()]
    return Table.of("speakers", "Each speaker", note, columns, speakers[RATE_COLUMNS], rows)


def topic_lead_table(results: Results, statistics: Statistics, topics: TopicList) -> Table:
    """Who brings in each topic."""
    table = as_reported(statistics.leading)
    leads = table[(table["topic"] != ALL_TOPICS) & (table["measure"] == "lead")]
    cells = {(row["topic"], row["role"]): row for row in leads.to_dict("records")}
    data = ranked_leads(leads[(leads["role"] == PARTIES[0]) & (leads["out_of"] > 0)])

    def rate(role: str, row: Row) -> Cell:
        own = cells[row["topic"], role]
        return rate_cell(own, topics.measure_link(own))

    def detectable(row: Row) -> str:
        return "none" if row["detectable"] > 0.5 else percent(0.5 + row["detectable"])

    columns = [
        Column("Topic", "name", lambda row: topics.shown[row["topic"]]),
        *(Column(role.title(), "number", partial(rate, role)) for role in PARTIES),
        Column("Could have found", "number", detectable, "a lead of"),
        *verdict_columns(),
    ]
    note = f"Each speaker's part of the followed switches to a topic. {rate_note(results)}"
    data = data[RATE_COLUMNS + TEST_COLUMNS]
    return Table.of("topic_leads", "Who brings in each topic", note, columns, data)


def rate_note(results: Results) -> str:
    """What a reader must know of any table of rates."""
    note = f"Brackets hold {confidence(results)} intervals, and a dash means too little to go on."
    if results.agreement is not None:
        return (
            f"{note} The rates are corrected by the coded excerpts: they estimate what the coder "
            "would have found in every turn. The counts are those in the excerpts. An interval is "
            "for these sessions alone, while a test also allows for how sessions differ."
        )
    if results.settings["tracking.method"] == "chain":
        note += (
            " A count takes each turn's likeliest topic as certain. A rate weighs each possible "
            "switch by its probability, so it can differ from the count, and is left out where "
            "the counted switches are too doubtful."
        )
    return note


def _measure(row: Row) -> Cell:
    words = RATES[row["measure"]]
    return Cell(words.name, note=f"of {words.base}")
