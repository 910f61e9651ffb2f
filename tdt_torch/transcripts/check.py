"""What `tdt check` prints, and the short form that training logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.errors import InputError
from tdt_torch.transcripts.join import Joined, join
from tdt_torch.transcripts.labels import curate_labels, unused_merges
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.roles import UNKNOWN, RolesNeeded
from tdt_torch.transcripts.spelling import fold_label
from tdt_torch.transcripts.study import Study, read_study
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, ROLES, Transcripts

_RARE_SHARE = 0.03  # the paper's cut
_LISTED = 20  # of each kind of thing; problems are always listed in full


@dataclass(frozen=True)
class Findings:
    text: str  # names files, sessions and speakers, so it is for the terminal and not for a log
    problems: list[str]  # each would stop training
    roles_needed: RolesNeeded | None = None  # for `write_roles_request`

    @property
    def ok(self) -> bool:
        return not self.problems


def check(options: DataOptions, label_options: LabelOptions) -> Findings:
    """Read everything, and list all problems at once."""
    try:
        study = read_study(options)
    except InputError as error:
        return Findings(_section("Problems", [str(error)]), [str(error)])
    joined = join(study)
    sections = _file_sections(study)
    if joined:
        sections += _talk_sections(joined)
        sections += _label_sections(study, joined, label_options)
    problems = [str(problem) for problem in study.problems]
    doubts = joined.doubts if joined else []
    sections.append(_section("To look at, though training can go on", doubts))
    sections.append(_section("Problems", problems, len(problems)))
    sections.append("" if problems or doubts else "No problems.")
    roles_needed = next((p for p in study.problems if isinstance(p, RolesNeeded)), None)
    return Findings("\n\n".join(filter(None, sections)), problems, roles_needed)


def summary(transcripts: Transcripts) -> str:
    """Counts only: it names no person, file or session."""
    lines = [_sizes(transcripts)]
    unlabelled = sum(not labels for labels in transcripts.sessions["labels"])
    if unlabelled == len(transcripts.sessions):
        lines.append("No session has a label.")
    elif unlabelled:
        lines.append(f"Sessions with no label: {unlabelled:,}.")
    if lonely := int(_lacks_a_role(transcripts).sum()):
        lines.append(f"Sessions that lack a patient or a counselor: {lonely:,}.")
    if transcripts.left_out:
        lines.append(f"Left out: {'; '.join(_counts(transcripts.left_out))}.")
    return "\n".join(lines)


def _sizes(transcripts: Transcripts) -> str:
    roles = transcripts.turns["role"].value_counts()
    by_role = ", ".join(f"{roles[i]:,} {role}" for i, role in enumerate(ROLES) if i in roles)
    labels = set().union(*transcripts.sessions["labels"])
    return (
        f"Sessions: {len(transcripts.sessions):,}. "
        f"Turns: {len(transcripts.turns):,}{f' ({by_role})' if by_role else ''}. "
        f"Labels: {len(labels):,}."
    )


def _lacks_a_role(transcripts: Transcripts) -> np.ndarray:
    """Whether each session surely has no transitions, for want of a patient or a counselor."""
    session, role = transcripts.turns["session"], transcripts.turns["role"]
    patient, counselor, unknown = (
        np.bincount(session[role == wanted], minlength=len(transcripts.sessions)) > 0
        for wanted in (PATIENT, COUNSELOR, UNKNOWN)
    )
    return ~(patient & counselor) & ~unknown


def _file_sections(study: Study) -> list[str]:
    def name(path: Path) -> str:
        return path.name if path == study.root else str(path.relative_to(study.root))

    read = [
        f"{name(path)} (turns: {sum(len(reading.text) for reading in readings):,})"
        for path, readings in study.readings.items()
    ]
    totals: Counter[str] = Counter()
    places = defaultdict(list)
    for path, readings in study.readings.items():
        left_out = sum((reading.left_out for reading in readings), Counter[str]())
        totals += left_out
        for reason in left_out:
            places[reason].append(name(path))
    return [
        _section("Files read", read),
        _section("Labels and metadata read from", study.session_tables),
        _section("Passed over", (f"{name(path)}: {why}" for path, why in study.skipped.items())),
        _section(
            "Left out, by reason",
            (
                f"{reason}: {totals[reason]:,}, in {', '.join(where[:3])}{_more(where, 3)}"
                for reason, where in places.items()
            ),
        ),
    ]


def _talk_sections(joined: Joined) -> list[str]:
    transcripts = joined.transcripts
    cast = pd.DataFrame({"speaker": joined.speaker, "role": transcripts.turns["role"]})
    speakers = [
        f"{speaker or '(no name)'}: {'ROLE NEEDED' if role == UNKNOWN else ROLES[role]} "
        f"(turns: {turns:,})"
        for (speaker, role), turns in cast.value_counts().items()
    ]
    return [
        _sizes(transcripts),
        _section("Speakers", speakers, 5 * _LISTED),
        _section(
            "Couples and families: sessions whose patients are a wife, a father or the like",
            joined.families,
        ),
        _section(
            "Sessions with one speaker, or with no patient or no counselor",
            transcripts.sessions["session"][_lacks_a_role(transcripts)],
        ),
        _section("Metadata columns", transcripts.metadata.columns),
    ]


def _label_sections(study: Study, joined: Joined, options: LabelOptions) -> list[str]:
    curated, dropped, unused = joined.transcripts, [], []
    with study.noting_problems():
        curated, renames = curate_labels(curated, options)
        dropped = [x for x in joined.transcripts.label_kinds if fold_label(x) not in renames]
        unused = unused_merges(joined.transcripts.label_kinds, options)
    sessions = curated.sessions
    counts = dict(Counter(label for labels in sessions["labels"] for label in labels).most_common())
    rare = {label: n for label, n in counts.items() if n == 1 or n / len(sessions) < _RARE_SHARE}
    return [
        _section("Labels, with their sessions", _counts(counts))
        or "No session has a label, so training will discover topics. To give labels, set "
        "data.labels to a table of `session` and `labels`, or data.labels_column to their column.",
        _section(f"Rare labels, in one session or under {_RARE_SHARE:.0%}", _counts(rare)),
        _section(
            "Labels that always come together, so that only their names can tell them apart",
            (" + ".join(labels) for labels in _inseparable(sessions["labels"])),
        ),
        _section("Labels dropped by labels.min_share, or split at a stray comma", dropped),
        _section("Labels in labels.merge that no session has", unused),
        _section(
            "Sessions with no labels",
            sessions["session"][sessions["labels"].map(len) == 0] if counts else [],
        ),
        _section("Labels with no session: ids that have no transcript", joined.unmatched),
    ]


def _inseparable(label_sets: Iterable[tuple[str, ...]]) -> list[list[str]]:
    """The groups of labels that have exactly the same sessions."""
    sessions, groups = defaultdict(list), defaultdict(list)
    for session, labels in enumerate(label_sets):
        for label in labels:
            sessions[label].append(session)
    for label, where in sessions.items():
        groups[tuple(where)].append(label)
    return [labels for labels in groups.values() if len(labels) > 1]


def _counts(counts: dict[str, int]) -> list[str]:
    return [f"{name}: {count:,}" for name, count in counts.items()]


def _section(title: str, items: Iterable[str], limit: int = _LISTED) -> str:
    lines = list(items)
    if not lines:
        return ""
    return "\n  ".join([f"{title} ({len(lines):,})", *lines[:limit]]) + _more(lines, limit, "\n  ")


def _more(items: list[str], limit: int, gap: str = " ") -> str:
    return f"{gap}and {len(items) - limit:,} more" if len(items) > limit else ""
