"""The usual words for the people in a session."""

import re
from functools import lru_cache

from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, THIRD_PARTY


def _with_slips(*words: str) -> set[str]:
    """The words, and each with a letter dropped, doubled or swapped: THERPIST, CILENT."""
    slips = {
        word[:i] + middle + word[i + 2 :]
        for word in words
        for i in range(len(word))
        for middle in (word[i + 1 : i + 2], word[i] + word[i : i + 2], word[i : i + 2][::-1])
    }
    return slips - {"clint"}  # a person's name


_PATIENT = "p pt cl user participant interviewee seeker helpseeker analysand"
_COUNSELOR = (
    "t th dr doctor analyst assistant clinician interviewer psychologist psychiatrist "
    "psychotherapist supporter helper coach"
)
_THIRD_PARTY = (
    "other mother father mom mum dad parent wife husband spouse partner son daughter child sister "
    "brother friend interpreter translator receptionist observer both all voice malevoice "
    "femalevoice unknown unknownspeaker unidentified unidentifiedspeaker unidentifiedmale "
    "unidentifiedfemale thirdparty"
)
_USUAL = {
    **dict.fromkeys([*_PATIENT.split(), *_with_slips("patient", "client")], PATIENT),
    **dict.fromkeys(
        [*_COUNSELOR.split(), *_with_slips("therapist", "counselor", "counsellor")], COUNSELOR
    ),
    **dict.fromkeys(_THIRD_PARTY.split(), THIRD_PARTY),
}
_ANONYMOUS = re.compile(r"(?:(?:speaker|spk|person)[ _#-]*)?(?:\d+|[a-z])|s\d+|speaker")


@lru_cache(maxsize=65536)
def speaker_key(speaker: str) -> str:
    return fold(speaker).strip("[]*:. ")


@lru_cache(maxsize=65536)
def usual_role(speaker: str) -> int | None:
    """The role of `Client`, `T`, `Patient 2` or `Therapist (laughing)`; None for a name."""
    word = re.sub(r"\([^()]*\)$", "", speaker_key(speaker)).rstrip("0123456789 #_")
    return _USUAL.get(re.sub(r"[ _-]", "", word))


def is_anonymous(speaker: str) -> bool:
    """Whether this is like `Speaker 1` or `B`, who may be someone else in each session."""
    return bool(_ANONYMOUS.fullmatch(speaker_key(speaker)))
