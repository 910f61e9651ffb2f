"""Following a session while it goes on."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tdt_torch.errors import InputError, require
from tdt_torch.pipeline.model import NO_TRACKER, Model
from tdt_torch.pipeline.preparation import is_contentful
from tdt_torch.text.languages import language_of
from tdt_torch.text.meanings import meanings_of
from tdt_torch.text.phrases import count_phrases
from tdt_torch.text.tokens import tokenise
from tdt_torch.text.vocabulary import count_columns
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.live import Past, step
from tdt_torch.tracking.tracks import MEANINGLESS, OTHER
from tdt_torch.transcripts.speakers import RELATIVE, usual_role
from tdt_torch.transcripts.spelling import fold_label
from tdt_torch.transcripts.tables import PATIENT, ROLES


class Turn(NamedTuple):
    """A turn's cells in turns.csv, as far as it and the turns before it show."""

    topic: str
    label: str
    probability: float


class LiveSession:
    """What `follow` returns. It keeps the tracker's beliefs, and no speech."""

    def __init__(self, model: Model, labels: list[str]) -> None:
        assert model.tracker is not None
        self._tracker, self._past = model.tracker, Past()
        self._names, self._slots = model.topics.tracked, model.topics.label_slots([labels])
        self._language, self._options = language_of(model.vocabulary.language), model.settings.text
        self._columns = {word: column for column, word in enumerate(model.vocabulary.words)}
        self._vocabulary, self._encoder = model.vocabulary, model.encoder()
        self._read(0, "Ready")  # This loads the word lists and the encoder before anybody speaks.

    def add(self, role: str, text: str) -> Turn:
        """The topic of the next turn. `role` is patient, counselor or other, or a word for one."""
        require(isinstance(text, str), "A turn's text must be a string.")
        number = role_of(role)
        if number is None:
            raise InputError(f"A turn's role must be {', '.join(ROLES)} or a usual word for one.")
        turn = self._read(number, text)
        judged, self._past = step(self._tracker, self._past, turn)
        label = self._names[int(judged.label)]
        topic = MEANINGLESS if not turn.contentful[0] else OTHER if judged.off_label else label
        return Turn(topic, label, float(judged.probability))

    def _read(self, role: int, text: str) -> Dialogue:
        tokens = tokenise([text], self._language, self._options.drop_notes)
        columns = np.array([self._columns.get(word, -1) for word in tokens.types], np.int32)
        bags = count_columns(tokens, columns, len(self._columns))
        meanings = meanings_of([text], tokens, self._vocabulary, self._options, self._encoder)
        phrases = count_phrases(tokens, columns, len(self._columns), self._vocabulary.phrases)
        return Dialogue(
            bags,
            replace(meanings, phrases=phrases),
            is_contentful(tokens, bags, self._language, self._options),
            np.array([role]),
            np.array([0, 1]),
            self._slots,
        )


def follow(model: Model, labels: Iterable[str] | str | None = None) -> LiveSession:
    """A new session, to `add` turns to. Its `labels`, if known, narrow the choice of topics."""
    require(model.tracker is not None, NO_TRACKER)
    given = [labels] if isinstance(labels, str) else list(labels or [])
    names = [model.label_renames.get(fold_label(label), label) for label in given]
    for name in names:
        require(name in model.topics.labels, f"“{name}” is no label of this model. See topics.csv.")
    return LiveSession(model, list(set(names)))


def role_of(speaker: str) -> int | None:
    """The position in ROLES of a usual word such as Client, T or Wife. None for a name."""
    role = usual_role(speaker) if isinstance(speaker, str) else None
    return PATIENT if role == RELATIVE else role
