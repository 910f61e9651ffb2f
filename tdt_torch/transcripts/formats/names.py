"""What the words before a separator probably are: a name, a remark, a note or a form's field."""

import re
from functools import lru_cache

from tdt_torch.transcripts.speakers import speaker_key

_FIELD = re.compile(
    r"(?:(?:session|interview|meeting|recording|audio|video|file|case|client|patient"
    r"|participant|therapist|start|end) )?(?:date|time|title|id|number|no|#|name|length|duration"
    r"|location|type)|(?:audio|video|media|source) file|(?:session|case)(?: #?\d+)?"
    r"|transcript|transcriber|participants"
    r"|(?:transcribed|typed|recorded|checked) (?:by|on)|speakers|attendees|present|setting|study"
    r"|project|file|topics?|subject|summary|keywords|date of \w+|dob|age|place|language|abstract"
    r"|background|context|diagnosis|presenting \w+|referral|comments?|remarks|disclaimer|signed"
    r"|signature|word count|total \w+|timestamp|(?:be|an|op)merk[ui]ngen|observa[cç]\w+|备注|備考"
    r"|datum|dauer|duur|ort|sitzung|sessie|fecha|duración|lugar|sesión|durée|lieu|séance|data"
    r"|durata|luogo|seduta|duração|sessão|日期|时间|時間|地点|地點|日付|日時|場所"
)
_TITLE = re.compile(
    r"\b(?:trans[ck]ri\w+|interview|session|meeting|recording|project|study|page|part)\b"
    r"|\D\b(?:19|20)\d\d\b|\d[./-]\d+[./-]\d"
)
# These words open a remark and are nobody's name.
_REMARK = re.compile(
    r"a|and|answer|anyway|are|at|because|but|example|first|for|he|her|here|his|honestly|i|is|it"
    r"|like|listen|look|me|my|no|notes?|now|okay|ok|one|our|plus|problem|ps|question|reasons?"
    r"|remember|rules?|said|says?|second|see|she|step|that|the|then|they|things?|third|this"
    r"|thought|to|today|told|two|was|we|well|what|yes|yesterday|you|your|\w+'(?:m|re|ll|ve|t)"
    r"|(?:it|s?he|t?here|that|what|let)'s|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|so|oh|yeah|right|sure|hello|hi|hey|hallo|hola|bonjour|ciao|welcome|good|morning|thanks?|u[mh]|m[mh]+(?:-?hm+)?|hm+"
    r"|also|ja|nein|nee|oui|non|s[íì]|sim|não"
    # Chinese and Japanese have no spaces, so a pronoun, a verb of saying or a particle must tell.
    r"|.*[我你他她说說問问是私，。、].*|.*[\u4e00-\u9fff\u30a0-\u30ff].*[はがをてたばとす]"
)
_NOTE = re.compile(
    r"(?:\w+ )?(?:laugh|chuckl|sigh|cough|cr(?:y|ies|osstalk)|sob|sniff|paus|silence|music|noise"
    r"|applause|throat"
    r"|inaudible|unintelligible|unclear|indistinct|overlap|lach|unv\b)\w*\.?(?: .*)?"
)
_PARTICLES = {"van", "von", "der", "den", "de", "del", "da", "di", "la", "le", "bin", "al", "el"}
_ASIDE = re.compile(r"(?<=.)[(\[（].*")


@lru_cache(maxsize=4096)
def looks_like_name(name: str) -> bool:
    """`Ann Lee`, `DR. LEE`, `van Dijk, Ann (she/her)` or a name in a script with no case."""
    name = re.sub(r'^["“](.*)["”]$', r"\1", name)
    words = _ASIDE.sub("", name).split()
    capitalised = all(not word.islower() or word in _PARTICLES for word in words)
    is_sentence = re.search(r"[?!]|\w{5}\. |^[\"“(\[]|[^\W\da-zA-Z]{13}", name)
    return (
        bool(words) and capitalised and is_balanced(name) and not (is_sentence or is_remark(name))
    )


def is_balanced(name: str) -> bool:
    """Whether each bracket that opens also closes."""
    return not re.search(r"[\[\]()<>]", re.sub(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>", "", name))


@lru_cache(maxsize=4096)
def is_remark(name: str) -> bool:
    """Whether these words, such as `He said` or `Rule One`, are speech. `He Wei` is not."""
    words = _ASIDE.sub("", name).split()
    common = [word for word in words if _REMARK.fullmatch(speaker_key(word).strip(","))]
    lower_case = any(word.islower() and word not in _PARTICLES for word in words)
    return len(words) > 6 or len(common) == len(words) or (bool(common) and lower_case)


def has_common_word(words: str) -> bool:
    """Whether any of the words is one that people say and are not called, as in `Hi Ann`."""
    return any(_REMARK.fullmatch(speaker_key(word).strip(",")) for word in words.split())


def is_note(name: str) -> bool:
    """Whether this is a transcriber's note, such as `laughs` or `long pause`."""
    return bool(_NOTE.fullmatch(speaker_key(_ASIDE.sub("", name))))


def is_field(name: str) -> bool:
    """Whether this is a field of a cover form, such as `Date` or `Session number`."""
    return bool(_FIELD.fullmatch(speaker_key(name)))


def is_title(name: str) -> bool:
    """Whether these words name a document or a date, such as `Interview Nine`."""
    return bool(_TITLE.search(speaker_key(name)))
