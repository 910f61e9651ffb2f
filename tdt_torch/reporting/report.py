"""report.html: one file that works offline."""

import base64
import platform
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing import Picture
from tdt_torch.reporting.findings import findings, null_results
from tdt_torch.reporting.wording import describe_effect, describe_measure, percent, points
from tdt_torch.statistics.measures import ALL_TOPICS
from tdt_torch.statistics.patterns import Statistics, as_reported
from tdt_torch.text.privacy import session_titles
from tdt_torch.tracking.tracks import largest_in_rows
from tdt_torch.transcripts.tables import ROLES

MAX_ROWS = 20  # of a table; the CSV files have all
WORDS_SHOWN, EXAMPLES, EXAMPLE_CHARACTERS = 10, 2, 300
VECTOR_TOPICS = 3  # a turn's largest shares, for the recurrence plot
PACKAGES = ("tdt_torch", "torch", "numpy", "nltk", "textblob", "scipy", "pandas", "statsmodels")


def render_report(results: Results, statistics: Statistics, pictures: dict[str, Picture]) -> str:
    """The page's text, with the pictures inside it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tdt_torch.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "points": points,
        "number": _number,
        "chance": _chance,
    }
    transcripts, switches = results.transcripts, statistics.switches
    leading = as_reported(statistics.leading)
    by_topic = leading[(leading["topic"] != ALL_TOPICS) & (leading["measure"] == "lead")]
    by_topic = by_topic[by_topic["role"] == ROLES[0]]
    return environment.get_template("report.html").render(
        findings=findings(statistics, results.settings["compare_by"]),
        null_results=null_results(statistics, results.settings["compare_by"]),
        unit_name=statistics.design.independent.name,
        speakers=None if statistics.speakers is None else _speakers(statistics.speakers),
        effects=None if statistics.effects is None else _effects(statistics.effects, statistics),
        threshold=statistics.threshold,
        units=statistics.units,
        settings=results.settings,
        metrics=results.metrics,
        left_out=transcripts.left_out,
        unlabelled=sum(not labels for labels in transcripts.sessions["labels"]),
        role_turns=dict(
            zip(ROLES, np.bincount(transcripts.turns["role"], minlength=3), strict=True)
        ),
        measures=[name for name in ("c_v", "c_npmi") if name in results.scores.by_topic]
        or results.scores.by_topic.columns[:1],
        topics=_topics(results),
        examples=_examples(results) if results.output.text else {},
        switches=_first_rows(switches, "count"),
        tested_switches=switches["q"].notna().sum(),
        overall=leading[leading["topic"] == ALL_TOPICS].set_index(["measure", "role"]).T.to_dict(),
        leads=_first_rows(by_topic, "out_of"),
        groups=None if statistics.groups is None else _groups(as_reported(statistics.groups)),
        agreement=None if results.agreement is None else _agreement(results.agreement),
        shares=_first_rows(leading[leading["measure"] == "share"], "estimate"),
        pictures={name: _base64(picture.png) for name, picture in pictures.items()},
        explorer=_explorer(results),
        versions={"Python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    )


def _topics(results: Results) -> list[dict[str, Any]]:
    """Labels first, by their number of turns."""
    topics, listed = results.model_topics, results.topics
    words = listed[listed["rank"] <= WORDS_SHOWN].groupby("topic")["word"].agg(", ".join)
    rows = [
        {
            "name": name,
            "number": owner + 1,
            "turns": results.topic_turns[owner] if owner >= 0 else -1,
            "words": words.get(name, ""),
            "scores": scores,
            "missing": missing,
        }
        for name, owner, scores, missing in zip(
            topics.names,
            topics.tracked_of_topic,
            results.scores.by_topic.to_dict("records"),
            results.scores.missing,
            strict=True,
        )
    ]
    return sorted(rows, key=lambda row: -row["turns"])


def _examples(results: Results) -> dict[int, list[str]]:
    """For each topic's number, sure turns with many of its words."""
    tracks, text = results.tracks, results.transcripts.turns["text"]
    owners = np.append(results.model_topics.tracked_of_topic, -1)
    leading, share = largest_in_rows(results.proportions)
    fitting = tracks.contentful & ~tracks.off_label
    merit = tracks.probability * np.minimum(text.str.len(), EXAMPLE_CHARACTERS / 2)
    merit *= 0.1 + share * (owners[leading] == tracks.label)
    best = merit[fitting].groupby(tracks.label[fitting]).nlargest(EXAMPLES)
    examples: dict[int, list[str]] = {}
    for label, turn in best.index:
        cut = "…" if len(text[turn]) > EXAMPLE_CHARACTERS else ""
        examples.setdefault(label + 1, []).append(text[turn][:EXAMPLE_CHARACTERS] + cut)
    return examples


def _first_rows(table: pd.DataFrame, size: str) -> list[dict[str, Any]]:
    ranked = table.sort_values(["finding", size], ascending=False, kind="stable")
    return ranked[:MAX_ROWS].to_dict("records")


def _groups(table: pd.DataFrame) -> list[dict[str, Any]]:
    measures = [
        {"name": describe_measure(rows.iloc[0]), "cells": rows.to_dict("records"), **rows.iloc[0]}
        for _, rows in table.groupby(["measure", "role", "topic"], sort=False)
    ]
    measures.sort(key=lambda row: (not row["finding"], row["measure"] == "share" and row["p"] + 1))
    return measures[:MAX_ROWS]


def _speakers(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    by_speaker = table.set_index("measure").groupby("role", sort=False)
    return {str(speaker): rows.to_dict("index") for speaker, rows in by_speaker}


def _effects(table: pd.DataFrame, statistics: Statistics) -> dict[str, list[dict[str, Any]]]:
    """Each term's rows with their sentences: the findings, then the rates, then some shares."""
    terms = table["term"].unique()
    table = table.assign(is_rate=table["measure"] != "share").dropna(subset="estimate")
    ranked = table.sort_values(["finding", "is_rate"], ascending=False, kind="stable")
    return {
        term: [
            row | {"sentence": describe_effect(row, statistics.design)}
            for row in ranked[ranked["term"] == term][:MAX_ROWS].to_dict("records")
        ]
        for term in terms
    }


def _agreement(table: pd.DataFrame) -> list[dict[str, Any]]:
    rows = table.groupby(["between", "of", "topic"], sort=False)
    return [
        {"between": between, "name": topic if of == "topics" else "Switches"}
        | {row["measure"]: row for row in cells.to_dict("records")}
        for (between, of, topic), cells in rows
    ]


def _explorer(results: Results) -> dict[str, Any]:
    """What the page needs to draw any session, as packed arrays with a cell for each turn."""
    transcripts, tracks = results.transcripts, results.tracks
    topics, shares = _largest_shares(results.proportions)
    # The upper six bits are the label's probability.
    roles = transcripts.turns["role"].to_numpy() + 4 * np.round(63 * tracks.probability)
    thread = np.where(tracks.off_label, len(tracks.labels), tracks.label)
    arrays = {
        "roles": roles.astype("u1"),
        "topics": thread.astype("<u2"),
        "vectorTopics": topics.astype("<u2" if len(results.model_topics) > 255 else "u1"),
        "vectorShares": np.round(255 * shares * tracks.contentful[:, None]).astype("u1"),
    }
    return {
        "titles": session_titles(transcripts),
        "labels": transcripts.sessions["labels"].map("; ".join).tolist(),
        "starts": transcripts.starts.tolist(),
        "names": tracks.names,
        "arrays": {
            name: [array.itemsize, _base64(array.tobytes())] for name, array in arrays.items()
        },
    }


def _largest_shares(proportions: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Topics and their shares, both [num_turns, VECTOR_TOPICS]."""
    rest, found = proportions.sorted_indices(), []
    for _ in range(VECTOR_TOPICS):
        topics, shares = largest_in_rows(rest)
        rest.data[rest.indices == np.repeat(topics, np.diff(rest.indptr))] = 0
        found.append((np.maximum(topics, 0), shares))
    all_topics, all_shares = zip(*found, strict=True)
    return np.column_stack(all_topics), np.column_stack(all_shares)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _number(value: float | None, digits: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:,.{digits}f}".replace("-", "−")


def _chance(value: float) -> str:
    return "< 0.001" if value < 0.001 else _number(value, 3)
