"""The usual words for the people in a session."""

import re
from functools import lru_cache
from typing import NamedTuple

from tdt_torch.transcripts.spelling import fold, unaccented
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT, THIRD_PARTY

RELATIVE = 3  # a patient where the session has no other, and otherwise a third party

# Words joined by `/` are one person within a session. English comes first, then German, Dutch,
# Spanish, French, Italian, Portuguese, Chinese and Japanese. A word is absent if it is a common
# name (`Mari`) or means the other role in some language (`consultante`, `consulente`, `咨询者`).
_WORDS = {
    PATIENT: "patient/client/p/pt/cl/patientin/klient/klientin/patiënt/patiënte/cliënt/cliënte"
    "/paciente/cliente/clienta/patiente/paziente/来访者/來訪者/来访/來訪/患者/病人/个案/個案/案主"
    "/クライエント/クライアント user participant interviewee seeker/helpseeker analysand "
    "teilnehmer teilnehmerin befragter befragte ratsuchender ratsuchende deelnemer geïnterviewde "
    "participante entrevistado entrevistada interviewé interviewée partecipante intervistato "
    "intervistata utente 求助者 当事人 當事人 受访者 受訪者 相談者 来談者 参加者 respondent "
    "serviceuser proband probandin interviewte interviewter usuario usuaria analysant analysante "
    "enquêté enquêtée analisando 客户 用户 利用者 患者さん",
    COUNSELOR: "therapist/counselor/counsellor/psychotherapist/t/th/therapeut/therapeutin"
    "/therapeute/psychotherapeut/psychotherapeutin/terapeuta/psicoterapeuta/thérapeute"
    "/psychothérapeute/咨询师/諮詢師/諮商師/心理咨询师/心理諮詢師/治疗师/治療師/セラピスト"
    "/カウンセラー/治療者 doctor/dr analyst assistant clinician interviewer psychologist "
    "psychiatrist supporter helper coach cotherapist berater beraterin psychologe psychologin "
    "psychiater psychiaterin arzt ärztin behandler behandlerin interviewerin psycholoog arts "
    "behandelaar hulpverlener psicólogo psicóloga psiquiatra consejero consejera orientador "
    "orientadora médico médica doctora analista entrevistador entrevistadora psychologue "
    "psychiatre conseiller conseillère médecin docteur analyste intervieweur enquêteur enquêtrice "
    "psichiatra terapista dottore dottoressa intervistatore intervistatrice conselheiro "
    "conselheira 心理师 心理師 医生 醫生 醫師 访谈者 訪談者 医師 心理士 臨床心理士 面接者 "
    "psychoanalyst practitioner socialworker analytiker analytikerin behandelaarster begeleider "
    "psy psychanalyste praticien praticienne clinicien clinicienne psicoanalista psicanalista "
    "doutor doutora dra dottssa 心理治疗师 心理治療師 心理医生 心理醫生 咨询员 辅导员 輔導員 "
    "諮商心理師 公認心理師 相談員 インタビュアー",
    RELATIVE: "mother/mom/mum/mutter/moeder/madre/mère/mãe/母亲/母親/妈妈/媽媽/母 "
    "father/dad/vater/vader/padre/père/pai/父亲/父親/爸爸/父 parent "
    "wife/ehefrau/echtgenote/esposa/épouse/moglie/妻子/妻 "
    "husband/ehemann/echtgenoot/esposo/marido/époux/marito/丈夫/夫 "
    "son/sohn/zoon/hijo/fils/figlio/filho/儿子/兒子/息子 "
    "daughter/tochter/dochter/hija/fille/figlia/filha/女儿/女兒/娘 "
    "child/kind/enfant/criança/孩子/子ども spouse partner partnerin pareja conjoint conjointe "
    "malepartner femalepartner girlfriend boyfriend teen/teenager/adolescent sister brother "
    "sibling stepmother/stepmom/stepmum stepfather/stepdad stepson stepdaughter "
    "grandmother/grandma grandfather/grandpa aunt uncle caregiver/carer",
    THIRD_PARTY: "other friend interpreter/translator receptionist observer both all voice "
    "malevoice femalevoice unknown/unknownspeaker/unidentified/unidentifiedspeaker "
    "unidentifiedmale unidentifiedfemale thirdparty dolmetscher dolmetscherin tolk intérprete "
    "interprète 翻译 翻譯 通訳 andere otro autre altro outro 其他 その他",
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
# People leave accents out. Short words keep theirs, since `Mae` is a name.
_USUAL |= {unaccented(word): who for word, who in _USUAL.items() if len(word) > 4}
_USUAL |= {
    slip: _USUAL[word]
    for word in ("patient", "client", "therapist", "counselor", "counsellor")
    for slip in _slips(word)
}
_PARTS = re.compile(
    r"(?P<word>.*?)(?:[ #_.-]{0,3}(?P<number>\d{1,9})"
    r"|(?:(?<=\w{3})[ _-]|(?<=[\u3041-\u9fff]))(?P<letter>[a-d]))?"
    r" ?(?:\((?P<aside>[^()]*)\))?",
    re.DOTALL,
)
# These are the article of `Le patient`, and the signs of `Klient*in` and `Psicólogo/a`.
_DECORATION = re.compile(r"^(?:the|de|der|die|el|il|l[ae]|[ao]) (?=\w{6})|/a$|[ _*/:.-]")
_SPEAKER = (
    "speaker|spk|person|channel|ch|sprecher(?:in)?|spreker|hablante|orador|locuteur|intervenant"
    "|parlante|falante|说话人|說話人|发言人|發言人|話者|スピーカー"
)
_ANONYMOUS = re.compile(rf"(?:(?:{_SPEAKER})[ _#:-]*)?(?:\d{{1,3}}|[a-z])|s\d+|{_SPEAKER}")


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
    role, word = _USUAL.get(_DECORATION.sub("", parts["word"]), (None, parts["word"]))
    return role, Person(number, word, parts["aside"] or "")


def usual_role(speaker: str) -> int | None:
    """The role of `Client`, `T`, `Patient 2` or `Therapist (laughing)`; None for a name.

    `Wife` and the like give RELATIVE, which the rest of the session decides.
    """
    return _parse(speaker)[0]


def person(speaker: str) -> Person:
    """The parts of a speaker's name that say who it is."""
    return _parse(speaker)[1]


def plain_key(speaker: str) -> str:
    """The key less any remark in brackets: `ann` for `Ann (laughing)`."""
    return re.sub(r"(?<=.) ?\([^()]*\)$", "", speaker_key(speaker)).strip()


@lru_cache(maxsize=65536)
def is_anonymous(speaker: str) -> bool:
    """Whether this is like `Speaker 1` or `B`: surely a speaker, and nobody's name."""
    return bool(_ANONYMOUS.fullmatch(speaker_key(speaker)))
