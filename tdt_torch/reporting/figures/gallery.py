"""Which figures a run has."""

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.figures.changes import changes
from tdt_torch.reporting.figures.effects import effects
from tdt_torch.reporting.figures.figure import Figure
from tdt_torch.reporting.figures.matrices import confusion, transition_matrices
from tdt_torch.reporting.figures.rates import groups, who_leads
from tdt_torch.reporting.figures.session import session
from tdt_torch.reporting.figures.topics import coherence, shares
from tdt_torch.reporting.topic_list import TopicList


def draw(results: Results, topics: TopicList) -> list[Figure]:
    """Every figure that has something to show.

    Results without statistics, as of a multirun's job, get the transition matrices alone.
    """
    figures = list(transition_matrices(results, topics))
    if statistics := results.statistics:
        for of_results in (confusion, session, coherence):
            figures += of_results(results, topics)
        for of_statistics in (shares, changes, who_leads, groups, effects):
            figures += of_statistics(results, statistics, topics)
    return figures
