"""The report's first screen: the main topics, what was seen, the findings and what to try."""

from typing import Any

import numpy as np
import pandas as pd

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.figures.topics import ranked_shares
from tdt_torch.reporting.findings import (
    GROUPS,
    MOST_OF_A_KIND,
    SWITCHES,
    Finding,
    null_results,
    ranked_findings,
)
from tdt_torch.reporting.sizes import STARRED
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported
from tdt_torch.statistics.resampling import MIN_UNITS

MAIN_TOPICS = 6
FEW_UNITS = 12  # With fewer, the first screen warns that the tests are weak.
DOUBTFUL = 0.5  # A turn's topic is in doubt if its probability is below this.


def overview(results: Results, statistics: Statistics, topics: TopicList) -> dict[str, Any]:
    """The values that the first screen is made of."""
    compare_by, switches = results.settings["compare_by"], statistics.switches
    groups, found = statistics.design.groups, ranked_findings(statistics, compare_by)
    names = [] if groups is None else list(groups.categories)

    def linked(question: str, finding: Finding) -> dict[str, Any]:
        row = finding.row
        if question == SWITCHES:
            link = topics.link("switch", row["from_topic"], row["to_topic"], role=row["role"])
        else:
            group = names.index(row["group"]) if question == GROUPS else None
            link = topics.measure_link(row, group=group)
        sentence = topics.with_words(finding.sentence)
        has_turns = row.get("count") != 0
        return {"sentence": sentence, "link": link * has_turns, "star": row["verdict"] == STARRED}

    kinds = switches.groupby(["from_topic", "to_topic"], observed=True)["count"].sum()
    leading = as_reported(statistics.leading)
    leads = leading[(leading["topic"] == ALL_TOPICS) & (leading["measure"] == "lead")]
    judged = results.tracks.probability[results.tracks.topic < len(results.tracks.labels)]
    return {
        "findings": {
            question: [linked(question, one) for one in found[question]] for question in found
        },
        "first_findings": MOST_OF_A_KIND,
        "null_results": list(map(topics.with_words, null_results(statistics, compare_by))),
        "main_topics": ranked_shares(statistics)
        .dropna(subset="estimate")[:MAIN_TOPICS]
        .to_dict("records"),
        "group_sizes": {}
        if groups is None
        else pd.Series(groups).value_counts(sort=False).to_dict(),
        "switches_by": switches.groupby("role", observed=False)["count"].sum().to_dict(),
        "commonest": (*kinds.idxmax(), kinds.max()) if kinds.any() else None,
        "lead": leads.iloc[0].to_dict(),
        "kinds_seen": int((switches["count"] > 0).sum()),
        "kinds_tested": int(switches["q"].notna().sum()),
        "min_units": MIN_UNITS,
        "few_units": 0 < statistics.units < FEW_UNITS,
        "certainty": judged.mean() if len(judged) else np.nan,
        "doubtful": (judged < DOUBTFUL).mean() if len(judged) else np.nan,
    }
