"""Reading every file of a study, each by its format, and noting those that fail."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts import opening, sheets
from tdt_torch.transcripts.columns import ANALYSIS_TABLES
from tdt_torch.transcripts.file_turns import Reading, Session
from tdt_torch.transcripts.formats import documents, json_files, turn_table
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.roles import SPEECH, GivenRole, read_roles
from tdt_torch.transcripts.session_tables import read_session_table
from tdt_torch.transcripts.sheets import Sheet
from tdt_torch.transcripts.speakers import speaker_key

SAMPLE = Path(__file__).parent / "sample" / "sessions.csv"
_DOCUMENTS = {".docx": documents.word_text, ".rtf": documents.rtf_text}
_ANALYSIS = "codebooks, topic names and coding sheets"
_THEMES = re.compile(r"code[ _-]?book|^(?:my[ _-])?(?:themes|topics|codes)$", re.IGNORECASE)


@dataclass
class Study:
    """All that the files hold, before it is joined."""

    root: Path
    options: DataOptions
    readings: dict[Path, list[Reading]] = field(default_factory=dict)
    session_tables: dict[str, list[Session]] = field(default_factory=dict)  # by source
    roles: list[GivenRole] = field(default_factory=list)
    known: dict[str, bool] = field(default_factory=dict)  # see speaker_lines.Known
    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    settings_met: frozenset[str] = frozenset()  # by the session tables
    blanked: list[str] = field(default_factory=list)  # see Sheet.blanked
    problems: list[InputError] = field(default_factory=list)

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        """Go on after a problem, so that `tdt check` can list them all."""
        try:
            yield
        except InputError as problem:
            self.problems.append(problem)


def data_path(options: DataOptions) -> Path:
    """The file or folder that data.path names, or else the bundled sample."""
    if options.path is None:
        require(
            options.preset is None,
            f"data={options.preset} needs data.path: set it to your copy of the corpus.",
        )
        return SAMPLE
    path = Path(options.path).expanduser()
    require(path.exists(), f"{path}: no such file or folder. Check data.path.")
    return path


def named_tables(options: DataOptions) -> dict[str, Path]:
    """The files that data.labels and data.roles name."""
    names = {"labels": options.labels, "roles": options.roles}
    paths = {key: Path(name).expanduser() for key, name in names.items() if name}
    for key, path in paths.items():
        require(path.is_file(), f"{path}: no such file. Check data.{key}.")
    return paths


def start_study(root: Path, options: DataOptions) -> Study:
    """A study with only the tables that the settings name."""
    study, named = Study(root, options), named_tables(options)
    for key, kind, columns in [
        ("labels", "sessions", "`session` and `labels`"),
        ("roles", "roles", "`session`, `speaker` and `role`"),
    ]:
        if key in named:
            with study.noting_problems():
                _add_side_table(study, sheets.read_sheet(named[key], options, kind, columns), kind)
    return study


def read_study(options: DataOptions) -> Study:
    """Read every file that `options` names. A file that fails becomes one of its `problems`."""
    root = data_path(options)
    study = start_study(root, options)
    paths, study.skipped = opening.list_files(root)
    named = {path.resolve() for path in named_tables(options).values()}
    # Tables go first, since a roles table helps to tell speakers from speech.
    for path in sorted(paths, key=lambda path: not _may_hold_roles(path)):
        # A workbook can hold both the turns and the labels.
        if named and path.resolve() in named and opening.ending(path) != ".xlsx":
            study.skipped[path] = "tables of labels, roles or merges"
            continue
        with study.noting_problems():
            _read_file(study, path)
    study.readings = {path: study.readings[path] for path in paths if path in study.readings}
    return study


def _may_hold_roles(path: Path) -> bool:
    return opening.ending(path) in opening.TABLE_ENDINGS or "role" in path.name.lower()


def _read_file(study: Study, path: Path) -> None:
    ending, source, options = opening.ending(path), str(path), study.options
    require(
        ending in opening.READABLE,
        f"{path}: this kind of file cannot be read. Save it as "
        f"{opening.SAVE_AS.get(ending, '.docx, .txt or .csv')}, or move it out of the folder if "
        "it is no transcript.",
    )
    if _THEMES.search(opening.stem(path)) and _is_codebook(path, options):
        study.skipped[path] = _ANALYSIS
        return None
    if ending in opening.TABLE_ENDINGS:
        return _add_sheets(study, path, sheets.read_sheets(path, options))
    text = _DOCUMENTS.get(ending, opening.read_text)(path)
    if ending in opening.JSON_ENDINGS:
        study.readings[path] = [json_files.read(text, source, options)]
    elif ending in (".txt", *_DOCUMENTS) and (sheet := _table_in(text, source, options)):
        _add_sheets(study, path, [sheet])
    else:
        study.readings[path] = [_read_lines(text, source, ending, study.known)]
    return None


def _is_codebook(path: Path, options: DataOptions) -> bool:
    """A bare list, or `id, label, description`, is a codebook only by the file's name."""
    try:
        header = sheets.read_sheet(path, options, "codebook", "").header
    except InputError:
        return False
    return header.has("description") or not header.has("id")


def _table_in(text: str, source: str, options: DataOptions) -> Sheet | None:
    """Excel saves a table as .txt with tabs. Commas count only in a first line."""
    first_line = text[:1000].lstrip().partition("\n")[0]
    separators = "\t" if ":" in first_line else "\t" + "".join(set(",;") & set(first_line))
    if not any(separator in text[:5000] for separator in separators):
        return None
    return sheets.from_text(text, source, options, separators, sure=True)


def _read_lines(text: str, source: str, ending: str, known: dict[str, bool]) -> Reading:
    # Their patterns are slow to compile, and a study of tables needs none of them.
    from tdt_torch.transcripts.formats import alexander_street, captions, lines, talkbank, typed

    if ending == ".txt" and alexander_street.is_html(text):
        return typed.read(alexander_street.paragraphs(text), source, known)
    found = lines.split_lines(text)
    if ending == ".cha" or talkbank.is_chat(found):
        return talkbank.read(found, source)
    if ending in (".vtt", ".srt") or captions.are_captions(found):
        return captions.read(found, source, known)
    return typed.read(found, source, known)


def _add_sheets(study: Study, path: Path, found: list[Sheet | None]) -> None:
    known = [sheet for sheet in found if sheet]
    require(
        bool(known),
        f"{path}: no header row names a speaker and a text column. Name them `speaker` and "
        "`text`, or set data.speaker_column and data.text_column. If it is no transcript, move it "
        "out of the folder.",
    )
    for sheet in known:
        kind = sheet.header.kind()
        if kind in ANALYSIS_TABLES:
            continue
        if _is_turn_table(sheet):
            study.blanked += sheet.blanked
            study.readings.setdefault(path, []).append(turn_table.read(sheet))
        elif not (study.options.labels if kind == "sessions" else study.options.roles):
            _add_side_table(study, sheet, kind)
    if path in study.readings:
        unknown = len(found) - len(known)
        study.readings[path][0].left_out["sheets with no known header"] = unknown
    elif all(sheet.header.kind() in ANALYSIS_TABLES for sheet in known):
        study.skipped[path] = _ANALYSIS
    else:
        study.skipped[path] = "tables of labels, roles or merges"


def _is_turn_table(sheet: Sheet) -> bool:
    """Turns under an unusual column name must not pass for a table of labels or roles."""
    header, kind = sheet.header, sheet.header.kind()
    ids = sheet.cells("session" if header.has("session") else "id")
    if kind == "roles":
        people = [row for row in zip(ids, sheet.cells("person"), strict=True) if row[1]]
        return len(people) > 2 * len(set(people))
    if kind == "sessions":
        repeats = len(set(ids[ids != ""])) < (ids != "").sum()
        spoken = header.has("speaker") or header.has("text")
        return repeats and (spoken or not header.label_columns())
    return kind == "turns"


def _add_side_table(study: Study, sheet: Sheet, kind: str | None) -> None:
    study.blanked += sheet.blanked
    if kind == "sessions":
        study.session_tables[sheet.source] = read_session_table(sheet)
        study.settings_met |= sheet.header.settings_met()
    elif kind == "roles":
        roles = read_roles(sheet)
        study.roles += roles
        study.known |= {speaker_key(row.speaker): row.role != SPEECH for row in roles}
