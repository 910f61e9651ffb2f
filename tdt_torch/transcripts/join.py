"""Joining a study's readings, labels and roles into one table of turns and one of sessions."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts import opening
from tdt_torch.transcripts.cast import find_cast
from tdt_torch.transcripts.file_turns import Reading, Session
from tdt_torch.transcripts.labels import commonest_spellings
from tdt_torch.transcripts.mishaps import copied_sessions, refuse_speech_as_speaker
from tdt_torch.transcripts.roles import UNKNOWN, personal_names, request_roles
from tdt_torch.transcripts.session_tables import SessionIndex
from tdt_torch.transcripts.spelling import fold, fold_label, fold_session, tidy
from tdt_torch.transcripts.study import Study
from tdt_torch.transcripts.tables import Transcripts


@dataclass(frozen=True)
class Joined:
    """The transcripts, with what only `tdt check` may show. Sound only if there is no problem."""

    transcripts: Transcripts
    speaker: np.ndarray  # of each turn
    unmatched: list[str]  # sessions that have labels or metadata, and no transcript
    families: list[str]  # sessions whose patients are a wife, a father or the like
    doubts: list[str]  # what may well be wrong, though training can go on


def join(study: Study) -> Joined | None:
    """Problems go to `study.problems`. None means that there is no turn at all."""
    for path in list(study.readings):
        found = study.readings.pop(path)
        with study.noting_problems():
            for reading in found:
                _check_turn_lengths(reading)
                refuse_speech_as_speaker(reading, study.known)
            study.readings[path] = found
    readings = [reading for found in study.readings.values() for reading in found]
    if not readings:
        if not study.problems:
            study.problems.append(
                InputError(
                    f"{study.root}: holds no transcript. A table needs `speaker` and `text` "
                    "columns; docs/formats.md shows the other formats."
                )
            )
        return None
    sessions = [session for reading in readings for session in reading.sessions]
    names = _session_names(study)
    _check_settings(study, readings)
    unmatched = _attach_tables(study, sessions, names)

    left_out = Counter(study.skipped.values())
    for reading in readings:
        left_out.update(reading.left_out)
    doubts = [doubt for reading in readings for doubt in reading.doubts]
    left_out["cells with a spreadsheet's error (read as empty)"] = len(study.blanked)
    doubts += [f"{place}: an error such as #N/A is read as empty" for place in study.blanked]
    turns = _without_copies(_turns(readings), names, left_out, doubts)
    speaker = turns["name"].to_numpy(dtype=object)
    families = []
    with study.noting_problems():
        cast = find_cast(turns, names, study.roles)
        turns = turns.assign(role=cast.role, speaker=cast.number)
        families = [names[session] for session in cast.families]
        if (cast.role == UNKNOWN).any():
            raise request_roles(turns, names, study.roles)

    left_out["labelled sessions with no transcript"] = len(unmatched)
    left_out["turns with no speaker (kept, as other)"] = int((speaker == "").sum())
    labels, kinds = _labels(sessions)
    with study.noting_problems():
        _check_label_separator(labels, study.root)
    from_file = [s.name is None or r.ids_are_files for r in readings for s in r.sessions]
    transcripts = Transcripts(
        turns=turns.drop(columns=["name", "stated"]),
        sessions=pd.DataFrame({"session": names, "labels": labels, "from_file": from_file}),
        metadata=_metadata(sessions),
        label_kinds=kinds,
        speaker_names=personal_names(set(speaker)),
        left_out=dict(+left_out),
    )
    return Joined(transcripts, speaker, unmatched, families, doubts)


def _session_names(study: Study) -> list[str]:
    # Zoom gives every meeting's transcript the same name, in a folder of its own.
    folders: dict[str, set[Path]] = defaultdict(set)
    for path in study.readings:
        folders[opening.stem(path)].add(path.parent)
    names = []
    sources: dict[str, str] = {}
    for path, readings in study.readings.items():
        stem = opening.stem(path)
        if len(folders[stem]) > 1:
            stem = (path.parent.relative_to(study.root) / stem).as_posix()
        stem = tidy(stem.encode(errors="replace").decode())
        several = sum(len(reading.sessions) for reading in readings) > 1
        for reading in readings:
            firsts = reading.line[np.unique(reading.session, return_index=True)[1]]
            for session, line in zip(reading.sessions, firsts.tolist(), strict=True):
                name = session.name or (f"{stem}/{session.part}" if several else stem)
                if name in sources:
                    study.problems.append(
                        InputError(
                            f"{reading.source}, {reading.unit} {line}: has the same session as "
                            f"{sources[name]}. Remove one if it is a copy, or rename the session."
                        )
                    )
                sources[name] = reading.source
                names.append(name)
    return names


def _check_settings(study: Study, readings: list[Reading]) -> None:
    """A misspelt column must not pass as a column that is absent."""
    met = study.settings_met.union(*(reading.settings_met for reading in readings))
    for key, name in vars(study.options).items():
        if key.endswith("_column") and name and key not in met:
            study.problems.append(
                InputError(
                    f"{study.root}: no table has the column `{name}` that data.{key} names. "
                    "Correct it, or give the table that has it as data.labels."
                )
            )


def _attach_tables(study: Study, sessions: list[Session], names: list[str]) -> list[str]:
    """Add the session tables' labels and metadata, and return the ids that match nothing."""
    tables = study.session_tables
    labelled = [source for source, rows in tables.items() if any(row.labels for row in rows)]
    if len(labelled) > 1:
        study.problems.append(
            InputError(f"{' and '.join(labelled)} each hold labels. Choose one with data.labels.")
        )
    index = SessionIndex(names)
    pdfs = {fold_session(p.stem): p for p in study.skipped if opening.ending(p) == ".pdf"}
    unmatched = []
    for source, rows in tables.items():
        matched: dict[int, str] = {}
        for row in rows:
            name = row.name or ""
            found = index.find(name)
            key = fold_session(name)
            if len(found) == 1 and matched.setdefault(found[0], key) == key:
                sessions[found[0]].labels += row.labels
                own = sessions[found[0]].metadata
                own |= {k: v for k, v in row.metadata.items() if v or k not in own}
            elif found:
                problem = (
                    f"{source}: an id fits several sessions (7 for 07 and 007), or the reverse."
                )
                study.problems.append(InputError(f"{problem} Write the ids in full."))
            elif pdf := pdfs.get(fold_session(name)):
                problem = f"{pdf}: has labels, and a PDF cannot be read. Save it as .docx or .txt."
                study.problems.append(InputError(problem))
            else:
                unmatched.append(name)
        if not matched and (source in labelled or study.options.labels):
            study.problems.append(
                InputError(
                    f"{source}: none of its sessions has a transcript. Its ids must be those of "
                    "the `session` column, or the files' names less the ending."
                )
            )
    return unmatched


def _check_turn_lengths(reading: Reading) -> None:
    lengths = np.fromiter(map(len, reading.text), dtype=int)
    require(
        lengths.max() <= opening.MAX_TURN_CHARACTERS,
        f"{reading.source}, {reading.unit} {reading.line[lengths.argmax()]}: a turn is over the "
        f"limit of {opening.MAX_TURN_CHARACTERS:,} characters. Check that its speakers are marked.",
    )


def _turns(readings: list[Reading]) -> pd.DataFrame:
    offsets = np.cumsum([0, *(len(reading.sessions) for reading in readings)])
    session = np.concatenate([r.session + o for r, o in zip(readings, offsets, strict=False)])
    row = np.lexsort((np.concatenate([reading.number for reading in readings]), session))
    session = session[row]
    columns = {
        column: np.concatenate([getattr(reading, column) for reading in readings])[row]
        for column in ("text", "gold", "start")
    }
    name = np.concatenate([reading.speaker for reading in readings])[row]
    stated = [np.full(len(r.text), "", object) if r.stated is None else r.stated for r in readings]
    turn = np.arange(len(row)) - np.searchsorted(session, session) + 1
    return pd.DataFrame(
        {"session": session, "turn": turn, "role": UNKNOWN, "speaker": 1, **columns, "row": row}
        | {"name": pd.Series(name, dtype=object)}
        | {"stated": pd.Series(np.concatenate(stated)[row], dtype=object)}
    )


def _without_copies(
    turns: pd.DataFrame, names: list[str], left_out: Counter[str], doubts: list[str]
) -> pd.DataFrame:
    """Drop the second half of a session that is pasted twice, and note every other copy."""
    session, text = turns["session"].to_numpy(), turns["text"].to_numpy(dtype=object)
    keep = np.ones(len(turns), dtype=bool)
    for copy, original in copied_sessions(session, text):
        start, end = np.searchsorted(session, [copy, copy + 1])
        middle = (start + end) // 2
        if copy == original and np.array_equal(text[start:middle], text[middle:end]):
            keep[middle:end] = False
            left_out["second copies of a session under its own id"] += 1
            doubts.append(f"session {names[copy]} is there twice, and counts once")
        else:
            left_out["sessions that seem to be pasted twice (kept; see `tdt check`)"] += 1
            other = "its own turns" if copy == original else f"session {names[original]}"
            doubts.append(f"session {names[copy]} repeats {other}: remove it if it is a copy")
    return turns if keep.all() else turns[keep].reset_index(drop=True)


def _labels(sessions: list[Session]) -> tuple[list[tuple[str, ...]], dict[str, str]]:
    """Each session's labels in one spelling, and each label's commonest kind."""
    uses = Counter(use for session in sessions for use in dict.fromkeys(session.labels))
    spelling = commonest_spellings(label for label, _ in uses.elements())
    names = {label: spelling[fold_label(label)] for label, _ in uses}
    kinds: dict[str, str] = {}
    for (label, kind), _ in uses.most_common():
        kinds.setdefault(names[label], kind)
    labels = [tuple(sorted({names[label] for label, _ in session.labels})) for session in sessions]
    return labels, dict(sorted(kinds.items()))


def _check_label_separator(label_sets: list[tuple[str, ...]], root: Path) -> None:
    """A label may hold a comma, but `Sleep, Work` beside `Sleep` and `Work` is surely two."""
    if any(len(labels) > 1 for labels in label_sets):
        return
    labels = {fold_label(label) for labels in label_sets for label in labels}
    for mark in ",|":
        uses = Counter(part for label in labels for part in set(label.split(mark)))
        require(
            not any(all(uses[part] > 1 for part in x.split(mark)) for x in labels if mark in x),
            f"{root}: labels seem to be separated by `{mark}`. Put `;` between them, "
            f"or set \"data.label_separator='{mark}'\".",
        )


def _metadata(sessions: list[Session]) -> pd.DataFrame:
    """Text columns, in which `CBT` and `cbt` are one group."""
    first_spelling: dict[str, str] = {}
    written = dict.fromkeys(name for session in sessions for name in session.metadata)
    names = {name: first_spelling.setdefault(fold(name), name) for name in written}
    rows = [{names[name]: value for name, value in s.metadata.items()} for s in sessions]
    columns = {}
    for name in dict.fromkeys(names.values()):
        values = [row.get(name, "") for row in rows]
        spelling = commonest_spellings(values)
        spelt = {value: spelling[fold_label(value)] for value in set(values)}
        if any(values):
            columns[name] = [spelt[value] for value in values]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(sessions)))
