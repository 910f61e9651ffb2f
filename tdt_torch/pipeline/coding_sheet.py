"""A blind sheet of excerpts for a coder, and the codes that come back on it."""

import hashlib
import logging
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.csv_files import from_spreadsheet_text
from tdt_torch.errors import InputError, require
from tdt_torch.evaluation.topic_scores import top_words
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.preparation import prepare_for
from tdt_torch.pipeline.settings import Settings
from tdt_torch.pipeline.topic_names import SET_ASIDE, Naming, read_naming
from tdt_torch.statistics.excerpts import Blocks, Coding, coding_of, cut_blocks, draw_excerpts
from tdt_torch.statistics.moves import find_moves
from tdt_torch.text.corpus import Corpus
from tdt_torch.tracking.tracks import OTHER
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.session_tables import SessionIndex
from tdt_torch.transcripts.sheets import Sheet, read_sheet
from tdt_torch.transcripts.spelling import each, fold, fold_label, fold_session, tidy
from tdt_torch.transcripts.tables import ROLES, Transcripts

log = logging.getLogger(__name__)

CONTEXT_TURNS = 4  # shown before a turn, where the row above does not show them
TOPIC_WORDS = 10
# This takes `code 2`, `Coder B` and `second code`, but neither `coder` nor `code notes`.
CODE_COLUMN = re.compile(r"(?!.*(note|comment))(codes?(?![a-z]).*|coder[\W_]*\w|.*[\W_]code)")


@dataclass(frozen=True)
class CodingSheet:
    rows: pd.DataFrame  # excerpt, session, turn, before, role, text, code
    topics: pd.DataFrame  # the codes to choose from: topic, and the words of a discovered one


def sample(
    model: Model, data: Transcripts | Corpus, settings: Settings | None = None
) -> CodingSheet:
    """Draw `settings.sample.turns` turns to code, by `settings.seed`. Nothing is tracked for it."""
    settings = settings or model.settings
    corpus = data if isinstance(data, Corpus) else prepare_for(model, data)
    naming, transcripts = read_naming(settings.topic_names, model.topics), corpus.transcripts
    turns, sessions = transcripts.turns, transcripts.turns["session"].to_numpy()
    require(bool(corpus.contentful.any()), "These transcripts have no contentful turn to code.")
    chosen, excerpt = draw_excerpts(_blocks(corpus), sessions, settings.sample.turns, settings.seed)

    goes_on = np.diff(excerpt, prepend=0) == 0
    unseen = np.where(goes_on, np.roll(chosen, 1) + 1, transcripts.starts[sessions[chosen]])
    key, digits = _key(model, corpus), len(str(excerpt.max()))
    roles, texts = np.array(ROLES, object)[turns["role"].to_numpy()], turns["text"].to_numpy()
    rows = pd.DataFrame(
        {
            "excerpt": [f"{key}-{number:0{digits}}" for number in excerpt],
            "session": transcripts.sessions["session"].to_numpy()[sessions[chosen]],
            "turn": turns["turn"].to_numpy()[chosen],
            "before": [
                _context(roles[a:b], texts[a:b]) for a, b in zip(unseen, chosen, strict=True)
            ],
            "role": roles[chosen],
            "text": texts[chosen],
            "code": "",
        }
    )
    return CodingSheet(rows, _choices(naming.of_model(model), corpus))


def read_coding(path: str, model: Model, corpus: Corpus, naming: Naming) -> Coding:
    """The codes on a sheet from `sample`, as positions in the named topics."""
    file = Path(path).expanduser()
    require(file.is_file(), f"{file}: no such file. Check coded.")
    sheet = read_sheet(file, DataOptions(), "coded", "`excerpt`, `session`, `turn` and `code`")
    names = sheet.header.names
    columns = [at for at, name in enumerate(names) if CODE_COLUMN.fullmatch(fold(name))]
    columns.sort(key=lambda at: fold(names[at]) != "code")
    require(
        bool(columns) and sheet.header.has("excerpt"),
        f"{file}: needs the columns `excerpt` and `code`, as tdt sample wrote them.",
    )
    cells = np.array([each(sheet.columns[at], tidy) for at in columns])
    filled = cells != ""
    require(filled.any(), f"{file}: holds no code yet. Fill in its `code` column, and save it.")
    sheet, cells = (
        sheet.take(filled.any(axis=0)),
        cells[np.ix_(filled.any(axis=1), filled.any(axis=0))],
    )

    key = _key(model, corpus)
    sheet.forbid(
        each(sheet.cells("excerpt"), lambda cell: key not in cell.lower(), bool),
        "was drawn for another run, with other transcripts, text settings or discovered topics. "
        "Evaluate that run, or draw a new sheet with tdt sample.",
    )
    turns, by_coder = (
        _turns(sheet, corpus.transcripts),
        np.full((len(cells), len(corpus.contentful)), -1),
    )
    for codes, column in zip(by_coder, cells, strict=True):
        given = _codes(sheet, column, model, naming)
        codes[turns[given >= 0]] = given[given >= 0]
        sheet.forbid(
            (given >= 0) & (codes[turns] != given),
            "this turn has another code further down. Give a second coder a column `code 2`.",
        )
    coding = coding_of(by_coder, _blocks(corpus), corpus.transcripts.turns["session"].to_numpy())
    require(coding.num_clusters > 0, f"{file}: holds too few codes. Code some whole excerpts.")
    log.info("The sheet has codes for %s turns.", f"{(coding.topic >= 0).sum():,}")
    if coding.bunched:
        log.warning(
            "The coded excerpts crowd into some of the sessions, so the corrected intervals are "
            "wider, and hold only if those sessions are typical. Sort by `excerpt` and code on."
        )
    return coding


def _blocks(corpus: Corpus) -> Blocks:
    moves = find_moves(corpus.transcripts, corpus.contentful)
    return cut_blocks(moves, corpus.transcripts.turns["session"].to_numpy())


def _key(model: Model, corpus: Corpus) -> str:
    """Letters that change with all that a sheet relies on.

    A label means the same in any run, so only discovered topics tie a sheet to its model.
    """
    digest = hashlib.sha256(corpus.contentful.tobytes())
    for text in corpus.transcripts.turns["text"]:
        digest.update(text.encode(errors="replace"))
    if not model.topics.labels:
        digest.update(model.word_topic.numpy().tobytes())
    return "".join("bcdfghjkmnpqrstv"[byte % 16] for byte in digest.digest()[:6])


def _context(roles: np.ndarray, texts: np.ndarray) -> str:
    lines = map("{}: {}".format, roles[-CONTEXT_TURNS:], texts[-CONTEXT_TURNS:])
    return "\n".join(["…"] * (len(texts) > CONTEXT_TURNS) + list(lines))


def _choices(named: Model, corpus: Corpus) -> pd.DataFrame:
    """A label needs no words, and its top words would tell the coder how the tracker decides."""
    words = dict.fromkeys(named.topics.tracked, "")
    if not named.topics.labels:
        tops = top_words(named.word_topic, corpus.vocabulary, TOPIC_WORDS)
        listed = map(", ".join, np.array(corpus.vocabulary.words, object)[tops])
        words = dict(zip(words, listed, strict=False))  # The tracked topics come first.
    words.pop(SET_ASIDE, None)
    return pd.DataFrame([*words.items(), (OTHER, "none of these")], columns=["topic", "words"])


def _turns(sheet: Sheet, transcripts: Transcripts) -> np.ndarray:
    """Each row's position among the turns."""
    index, starts = SessionIndex(transcripts.sessions["session"].tolist()), transcripts.starts

    def session_of(cell: str) -> int:
        found = index.find(from_spreadsheet_text(cell))
        return found[0] if len(found) == 1 else -1

    session = each(sheet.cells("session"), session_of, int)
    sheet.forbid(session < 0, "`session` is no session of this run. Write it as in turns.csv.")
    number = pd.to_numeric(each(sheet.cells("turn"), fold_session), errors="coerce")
    sheet.forbid(
        ~((number == np.floor(number)) & (number >= 1) & (number <= np.diff(starts)[session])),
        "`turn` is no turn of its session. Write it as in turns.csv.",
    )
    return starts[session] + number.astype(int) - 1


def _codes(sheet: Sheet, cells: np.ndarray, model: Model, naming: Naming) -> np.ndarray:
    """Each cell's position in the named topics, or -1 where it is empty."""
    choices = [*naming.after.tracked, OTHER]
    position = {name: at for at, name in enumerate(choices) if name != SET_ASIDE}
    spellings = naming.spellings | {fold_label(OTHER): OTHER}
    known = {key: position.get(name, position[OTHER]) for key, name in spellings.items()}
    # A coder may use a name that labels.merge joined to another.
    merged = {key: fold_label(name) for key, name in model.label_renames.items()}
    known = {key: known[name] for key, name in merged.items() if name in known} | known
    codes = np.full(len(cells), -1)
    for row in np.flatnonzero(cells != "").tolist():
        key = fold_label(from_spreadsheet_text(cells[row]))
        if (code := known.get(key, known.get(f"topic{key}"))) is None:
            # A long cell is not quoted, since a slip may have put speech into it.
            quoted = f" “{cells[row]}”" if len(cells[row].split()) <= 3 else ""
            raise InputError(
                f"{sheet.place(row)}: the code{quoted} is no topic of this run. Choose one of: "
                f"{', '.join(list(position)[:30])}{', …' * (len(position) > 30)}."
            )
        codes[row] = code
    return codes
