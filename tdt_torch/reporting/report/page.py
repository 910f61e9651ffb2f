"""The report's page, filled in from a run's results."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files

import jinja2
import numpy as np
from markupsafe import Markup

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.svg import as_svg
from tdt_torch.reporting.figures.figure import Figure, confidence
from tdt_torch.reporting.report import move_tables, study_tables, topic_tables
from tdt_torch.reporting.report.explorer import MAX_SPEECH, explorer_data, speech
from tdt_torch.reporting.report.overview import overview
from tdt_torch.reporting.report.references import REFERENCES
from tdt_torch.reporting.report.table import Table
from tdt_torch.reporting.sizes import SLIGHT
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.reporting.wording import counted, name_unit, number, percent, rate_with_interval
from tdt_torch.statistics.patterns import Statistics
from tdt_torch.transcripts.tables import ROLES

PACKAGES = ("tdt_torch", "torch", "numpy", "nltk", "textblob", "scipy", "pandas", "statsmodels")


def render_report(
    results: Results, statistics: Statistics, topics: TopicList, figures: list[Figure]
) -> Iterator[str]:
    """The page's text in pieces, with its figures, styles and scripts inside it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tdt_torch.reporting.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "number": number,
        "counted": counted,
        "rate": lambda row: " ".join(rate_with_interval(row)).strip(),
        "listed": _listed,
        "plural": "{}s".format,
        "svg": lambda figure: Markup(as_svg(figure.drawing, figure.title)),
    }
    transcripts, settings = results.transcripts, results.settings
    role_turns = np.bincount(transcripts.turns["role"], minlength=len(ROLES))
    cited: set[str] = set()

    def cite(citation: str) -> str:
        cited.add(REFERENCES[citation])
        return citation

    return environment.get_template("report.html").generate(
        **overview(results, statistics, topics),
        settings=settings,
        metrics=results.metrics,
        statistics=statistics,
        topics=topics,
        figures={figure.name: figure for figure in figures},
        tables={table.name: table for table in _tables(results, statistics, topics) if table.rows},
        chain=settings["tracking.method"] == "chain",
        clustered=settings["tracking.method"] == "chain" and results.model_topics.num_discovered,
        confidence=confidence(results),
        slight=SLIGHT,
        unit=name_unit(statistics.design.independent.name),
        role_turns=dict(zip(ROLES, role_turns.tolist(), strict=True)),
        unlabelled=sum(not labels for labels in transcripts.sessions["labels"]),
        unnamed=any(name != shown for name, shown in topics.shown.items()),
        occurring=np.count_nonzero(results.topic_turns[:-2]),
        notices=results.notices,
        left_out=transcripts.left_out,
        explorer=explorer_data(results, statistics, topics),
        speech=list(map(Markup, speech(results))),
        max_speech=MAX_SPEECH,
        source=lambda name: Markup((files(__package__) / "templates" / name).read_text("utf-8")),
        cite=cite,
        cited=cited,
        versions={"Python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    )


def _tables(results: Results, statistics: Statistics, topics: TopicList) -> Iterator[Table]:
    yield topic_tables.topic_table(results, statistics, topics)
    yield topic_tables.coherence_table(results)
    yield move_tables.switch_table(statistics, topics)
    yield move_tables.lead_table(results, statistics, topics)
    yield move_tables.topic_lead_table(results, statistics, topics)
    yield study_tables.gold_table(results)
    if statistics.speakers is not None:
        yield move_tables.speaker_table(results, statistics.speakers)
    if statistics.groups is not None:
        yield study_tables.group_table(results, statistics.groups, topics)
    if (effects := statistics.effects) is not None:
        for term in filter(None, (statistics.design.outcome, statistics.design.time)):
            yield study_tables.effect_table(results, effects, statistics.design, term, topics)
    if results.agreement is not None:
        yield study_tables.coded_table(results, results.agreement, topics)


def _listed(items: Iterator[str], last: str = "and") -> str:
    """The items as in a sentence: "a, b and c"."""
    *others, final = list(items) or [""]
    return f"{', '.join(others)} {last} {final}" if others else final
