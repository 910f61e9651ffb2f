"""Signs that a file was put together wrongly: speech where a name belongs, or talk pasted twice."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from tdt_torch.errors import InputError
from tdt_torch.transcripts.file_turns import Reading
from tdt_torch.transcripts.speakers import is_anonymous, speaker_key, usual_role

_SENTENCE = re.compile(
    r"(?:\S+ ){7}|.{101}|[，。？！]|.*\w[，。？！]"
    r"|(?=\S+ .*\b[a-z]\S+[.?!…][\"'”’]?$)"  # Several words end as a sentence does.
    r"|(?=\S+ \S+ )(?:.* )?(?:I|[Yy]ou|[Ww]e|[Ii]t|is|was|not|that)\b(?![.-])"
)
_TELLING_LENGTH = 20  # People do say shorter turns again, word for word.
_COPIED_SHARE = 0.4  # A session that is pasted under its own id repeats half of its turns.


def refuse_speech_as_speaker(reading: Reading, known: Mapping[str, bool]) -> None:
    """Raise if speech stands where a speaker belongs, since a request for roles would quote it.

    `known` holds the keys of the speakers in the roles table, who are taken as they are.
    """
    strangers = [name for name in set(reading.speaker) if name and not _is_someone(name, known)]
    if not strangers:
        return
    rows = pd.DataFrame({"speaker": reading.speaker, "text": reading.text}, dtype=object)
    uses = rows["speaker"].value_counts()
    rows = rows[rows["speaker"].isin(strangers)]
    named = [
        len(text) < 40 and (uses.get(text, 0) > 1 or _is_role_word(text)) for text in rows["text"]
    ]
    swapped = pd.Series(named, rows.index).groupby(rows["speaker"]).transform("all")
    sentences = [name for name in strangers if _is_sentence(name, uses[name])]
    wrong = swapped | rows["speaker"].isin(sentences)
    # People say many different things, and few people say them.
    wrong |= len(strangers) > max(5, 2 * rows["text"].nunique())
    if wrong.any():
        raise InputError(
            f"{reading.source}, {reading.unit} {reading.line[wrong.idxmax()]}: the speaker looks "
            "like speech. Check that the speaker and the text are not swapped or shifted. If it "
            "is a name, give it a role in data.roles."
        )


def _is_sentence(speaker: str, uses: int) -> bool:
    speaker = re.sub(r"\(.*?\)", "()", speaker)
    # A long display name, with a job and a clinic in it, recurs and has its words' capitals.
    return bool(_SENTENCE.match(speaker)) and not (uses > 2 and speaker.istitle())


def _is_someone(speaker: str, known: Mapping[str, bool]) -> bool:
    return speaker_key(speaker) in known or usual_role(speaker) is not None or is_anonymous(speaker)


def _is_role_word(text: str) -> bool:
    return not text.endswith(".") and usual_role(text) is not None


def copied_sessions(session: np.ndarray, text: np.ndarray) -> list[tuple[int, int]]:
    """Each session that largely repeats another one, or itself, with the session it repeats.

    `session` and `text` have an entry for each turn, grouped by session.
    """
    telling = np.fromiter(map(len, text), dtype=int) >= _TELLING_LENGTH
    session = session[telling]
    codes, _ = pd.factorize(np.fromiter(map(hash, text[telling]), dtype=np.int64))
    is_new = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    if is_new.all():
        return []
    repeats = pd.DataFrame({"copy": session, "of": session[is_new][codes], "text": codes})[~is_new]
    counts = repeats.groupby(["copy", "of"])["text"].agg(["size", "nunique"]).reset_index()
    enough = counts["size"] >= _COPIED_SHARE * np.bincount(session)[counts["copy"]]
    found = counts[enough & (counts["nunique"] >= 3)]
    return list(zip(found["copy"].tolist(), found["of"].tolist(), strict=True))
