"""The usual words for the people in a session."""

import re
from functools import lru_cache
from typing import NamedTuple

from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, THIRD_PARTY

RELATIVE = 3  # a patient where the session has no other, and otherwise a third party

# Words joined by `/` are one person within a session.
_WORDS = {
    PATIENT: "patient/client/p/pt/cl user participant interviewee seeker/helpseeker analysand",
    COUNSELOR: "therapist/counselor/counsellor/psychotherapist/t/th doctor/dr analyst assistant "
    "clinician interviewer psychologist psychiatrist supporter helper coach cotherapist",
    RELATIVE: "mother/mom/mum father/dad parent wife husband spouse partner malepartner "
    "femalepartner girlfriend boyfriend son daughter child teen/teenager/adolescent sister brother "
    "sibling stepmother/stepmom/stepmum stepfather/stepdad stepson stepdaughter "
    "grandmother/grandma grandfather/grandpa aunt uncle caregiver/carer",
    THIRD_PARTY: "other friend interpreter/translator receptionist observer both all voice "
    "malevoice femalevoice unknown/unknownspeaker/unidentified/unidentifiedspeaker "
    "unidentifiedmale unidentifiedfemale thirdparty",
}


def _slips(word: str) -> set[str]:
    """The word with a letter dropped, doubled or swapped: THERPIST, CILENT."""
    slips = {
        word[:i] + middle + word[i + 2 :]
        for i in range(len(word))
        for middle in (word[i + 1 : i + 2], word[i] + word[i : i + 2], word[i : i + 2][::-1])
    }
    return slips - {"clint"}  # This one is a person's name.


_USUAL = {
    word: (role, group.partition("/")[0])
    for role, groups in _WORDS.items()
    for group in groups.split()
    for word in group.split("/")
}
_USUAL |= {
    slip: _USUAL[word]
    for word in ("patient", "client", "therapist", "counselor", "counsellor")
    for slip in _slips(word)
}
_PARTS = re.compile(
    r"(?P<word>.*?)(?:[ #_.-]{0,3}(?P<number>\d{1,9})|(?<=\w{3})[ _-](?P<letter>[a-d]))?"
    r" ?(?:\((?P<aside>[^()]*)\))?",
    re.DOTALL,
)
_ANONYMOUS = re.compile(r"(?:(?:speaker|spk|person)[ _#-]*)?(?:\d+|[a-z])|s\d+|speaker")


class Person(NamedTuple):
    """What tells two speakers of one session apart."""

    number: int  # the 2 of `Client 2` or `Partner B`, and otherwise 1
    word: str  # one word for `Therapist`, `T` and `THERPIST`, or else the name
    aside: str  # what follows in brackets


@lru_cache(maxsize=65536)
def speaker_key(speaker: str) -> str:
    """One form for the spellings of a speaker that differ in case, spacing or decoration."""
    return fold(speaker).strip("[]*:. ")


@lru_cache(maxsize=65536)
def _parse(speaker: str) -> tuple[int | None, Person]:
    parts = _PARTS.fullmatch(speaker_key(speaker)[:200])
    assert parts  # Every part but the word is optional.
    number = int(parts["number"] or "abcd".index(parts["letter"] or "a") + 1)
    role, word = _USUAL.get(re.sub(r"[ _-]", "", parts["word"]), (None, parts["word"]))
    return role, Person(number, word, parts["aside"] or "")


def usual_role(speaker: str) -> int | None:
    """The role of `Client`, `T`, `Patient 2` or `Therapist (laughing)`; None for a name.

    `Wife` and the like give RELATIVE, which the rest of the session decides.
    """
    return _parse(speaker)[0]


def person(speaker: str) -> Person:
    """The parts of a speaker's name that say who it is."""
    return _parse(speaker)[1]


def is_anonymous(speaker: str) -> bool:
    """Whether this is like `Speaker 1` or `B`, who may be someone else in each session."""
    return bool(_ANONYMOUS.fullmatch(speaker_key(speaker)))
