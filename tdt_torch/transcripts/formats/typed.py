"""`SPEAKER: text`. The hard part is to tell a speaker from a colon in speech."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tdt_torch.errors import require
from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.speakers import is_anonymous, speaker_key, usual_role
from tdt_torch.transcripts.spelling import seconds

Line = tuple[int, str]  # its number, and its text: stripped and not empty
Known = Mapping[str, bool]  # from the roles table: whether a speaker's key is a speaker at all

CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,3})?"
_SPAN = rf"{CLOCK}(?:\s?[AP]M)?(?:\s?(?:-+>?|–)\s?{CLOCK})?"
_BRACKETED = rf"\[{_SPAN}\]|\({_SPAN}\)"
_PREFIX = re.compile(
    rf"""(?:\d{{1,5}}[.)]?\s+)?  # a line number
    (?:(?P<before>{_BRACKETED}|{_SPAN})[\s:|–-]{{0,9}})?
    (?:\*\*)?(?P<bracket>\[)?
    (?P<name>[^\W\d_][^:：\t\[\]*?!"“”]{{0,70}}?|\+?\d[\d*]{{6,15}})  # or a caller's number
    (?(bracket)\])(?:\*\*)?
    (?:[\s,–-]{{0,9}}(?P<after>{_BRACKETED}|(?<!\w){_SPAN}))?
    (?:\s{{0,9}}(?!(?<=\d):\d)[:：](?!/)  # not the colon of 10:30 or https://
      |[ ]{{0,9}}\t
      |(?(bracket)(?!)|(?(after)(?<=[\])])|(?!))))  # `Ann [0:05] words` needs no colon
    (?:\*\*)?\s*(?:(?P<inside>{_BRACKETED}|{CLOCK}(?=\t))\s*)?""",
    re.VERBOSE,
)
_TIME_ALONE = re.compile(rf"\[{CLOCK}\]|\({CLOCK}\)|\d\d?:\d\d:\d\d")
_MARK = re.compile(
    r"\W{0,9}(?:(?:BEGIN|START|END)(?: OF)? (?:TRANSCRIPT|RECORDING|AUDIO)\W{0,9}$"
    r"|(?-i:TRANSCRIPT OF AUDIO)|Transcribed by (?:https?://|otter))",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"(?:(?:session|interview|recording|audio|file|client|patient|participant|therapist) )?"
    r"(?:date|time|title|id|number|no|#|name|length|duration|location|type)"
    r"|session(?: #?\d+)?|transcript|transcriber|transcribed by|participants|speakers|attendees"
    r"|present|setting|study|project|file|topics?|subject|summary|keywords|date of \w+|dob|age"
)
# Words that open a remark and are nobody's name.
_REMARK = re.compile(
    r"a|and|answer|anyway|are|at|because|but|example|first|for|he|her|here|his|honestly|i|is|it"
    r"|like|listen|look|me|my|no|notes?|now|okay|ok|one|our|plus|problem|ps|question|reasons?"
    r"|remember|rules?|said|says?|second|see|she|step|that|the|then|they|things?|third|this"
    r"|thought|to|today|told|two|was|we|well|what|yes|yesterday|you|your|\w+'(?:m|re|ll|ve|t)"
    r"|(?:it|s?he|t?here|that|what|let)'s|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
_PARTICLES = {"van", "von", "der", "den", "de", "del", "da", "di", "la", "le", "bin", "al", "el"}
_SENTENCE_ENDS = tuple(".?!…)]>\"”'’-–—。？！")


class Prefix(NamedTuple):
    name: str
    start: float
    speech: str


def read(lines: Sequence[Line], source: str, known: Known) -> Reading:
    left_out: Counter[str] = Counter()
    kept = [line for line in lines if len(line[1]) > 200 or not _MARK.match(line[1])]
    left_out["marks such as END TRANSCRIPT"] = len(lines) - len(kept)
    prefixes = [split_prefix(text) for _, text in kept]
    top = _title_length(prefixes, known)
    title, kept, prefixes = kept[:top], kept[top:], prefixes[top:]
    starts = turn_starts([text for _, text in kept], prefixes, known)

    turns: list[Turn] = []
    time = math.nan
    for i, ((number, text), prefix) in enumerate(zip(kept, prefixes, strict=True)):
        if prefix and starts[i]:
            start = time if math.isnan(prefix.start) else prefix.start
            turns.append(Turn(number, prefix.name, [prefix.speech], start))
            time = math.nan
        elif any(starts[i + 1 : i + 2]) and _TIME_ALONE.fullmatch(text):
            time = seconds(text)
        elif not turns:
            title.append((number, text))
        elif prefix and not prefix.speech and text.isupper():
            left_out["headings"] += 1
        else:
            turns[-1].speech.append(text)
    leave_out_title(title, turns, source, left_out)
    # WhisperX's text has a line for each cue, like its subtitles.
    if all(turn.speaker.startswith("SPEAKER_") for turn in turns):
        turns = merge_by_speaker(turns)
    return one_session(source, turns, left_out)


def split_prefix(text: str) -> Prefix | None:
    match = _PREFIX.match(text)
    if not match:
        return None
    time = match["before"] or match["after"] or match["inside"]
    clock = re.search(CLOCK, time) if time else None
    start = seconds(clock[0]) if clock else math.nan
    return Prefix(" ".join(match["name"].split()), start, text[match.end() :])


def turn_starts(
    texts: Sequence[str], prefixes: Sequence[Prefix | None], known: Known, cues: bool = False
) -> list[bool]:
    """Which lines open with a speaker. A doubtful name counts, so that the user is asked."""
    counts = Counter(prefix.name for prefix in prefixes if prefix)
    speaks = {prefix.name for prefix in prefixes if prefix and prefix.speech}
    opens_sentence = {prefix.name for prefix in prefixes if prefix and _is_sentence(prefix.speech)}
    sure = {name for name in counts if is_sure(name, known)}
    if sum(usual_role(name) is not None for name in sure) > 1:  # then one "A:" is an item in a list
        sure -= {n for n in "ABab" if counts[n] == 1 and speaker_key(n) not in known}
    names = {name for name in counts.keys() - sure if known.get(speaker_key(name), True)}
    names = {n for n in names if _takes_turns(n, counts) or not (_is_remark(n) or _is_field(n))}
    regular = {name for name in names if counts[name] >= max(2, counts.total() / 10)}
    main = sure | regular
    capitals = len(main) > 1 and all(name.isupper() and len(name) > 1 for name in main)
    lower_case = 2 * sum(counts[name] for name in sure if name.islower()) >= counts.total()

    # True: a speaker anywhere. False: only after a finished sentence, since a wrapped line can
    # start with any word, as in "I told my / therapist: never".
    verdicts = {name: lower_case or not name.islower() or counts[name] > 2 for name in sure}
    every_cue = cues and counts.total() >= 0.8 * len(texts)  # Zoom, however a name is spelt
    unwrapped = all(prefixes)
    for name in names:
        if name in regular or every_cue:
            verdicts[name] = True
        elif looks_like_name(name) and (name in speaks or counts[name] > 1 or not name.isupper()):
            if name.isupper() or counts[name] > 1:
                verdicts[name] = True
            elif not capitals or name in opens_sentence:  # `Sarah: Hello.`, but not `Work: bad.`
                verdicts[name] = unwrapped or not main
        elif name.islower() and " " not in name and (counts[name] > 1 or lower_case):
            verdicts[name] = False
    return [
        prefix is not None
        and prefix.name in verdicts
        and (verdicts[prefix.name] or _can_start(texts, prefixes, i))
        for i, prefix in enumerate(prefixes)
    ]


def _is_sentence(speech: str) -> bool:
    """Whether the words start as a turn does, and not as the rest of a remark."""
    return bool(speech) and not speech[0].islower() and not speech[0].isdigit()


def _takes_turns(name: str, counts: Counter[str]) -> bool:
    """`Me:` or `Subject:` at the start of every other turn is a speaker after all."""
    return counts[name] >= max(3, counts.total() / 4) and (name.istitle() or name.isupper())


def _can_start(texts: Sequence[str], prefixes: Sequence[Prefix | None], i: int) -> bool:
    """Whether line `i` is unlikely to be the rest of a wrapped sentence."""
    if i == 0 or texts[i - 1].endswith(_SENTENCE_ENDS):
        return True
    before, after = prefixes[i - 1], prefixes[i + 1] if i + 1 < len(texts) else None
    # Lines wrap only when they are full, and speakers take turns.
    return bool(before and (len(texts[i - 1]) < 25 or (after and after.name == before.name)))


def is_sure(name: str, known: Known) -> bool:
    return known.get(speaker_key(name), usual_role(name) is not None or is_anonymous(name))


def looks_like_name(name: str) -> bool:
    """`Ann Lee`, `DR. LEE`, `van Dijk, Ann (she/her)` or a name in a script with no case."""
    words = name.partition("(")[0].split()
    capitalised = all(not word[0].islower() or word in _PARTICLES for word in words)
    return 0 < len(words) <= 6 and capitalised and not _is_remark(name)


def _is_remark(name: str) -> bool:
    words = name.partition("(")[0].split()
    common = [word for word in words if _REMARK.fullmatch(speaker_key(word).strip(","))]
    # `He Wei` and `Ann's iPad` are speakers; `He said` and `Rule One` are not.
    lower_case = any(word.islower() and word not in _PARTICLES for word in words)
    return len(words) > 6 or len(common) == len(words) or (bool(common) and lower_case)


def _is_field(name: str) -> bool:
    return bool(_FIELD.fullmatch(speaker_key(name)))


def _title_length(prefixes: Sequence[Prefix | None], known: Known) -> int:
    """How many lines a form such as `Client: Ann Lee`, `Date: 3 May` takes at the top."""
    length, counts = 0, Counter(prefix.name for prefix in prefixes if prefix)
    for i, prefix in enumerate(prefixes[:30]):
        if prefix is None:
            continue
        speaker = known.get(speaker_key(prefix.name)) or _takes_turns(prefix.name, counts)
        if _is_field(prefix.name) and not speaker:
            length = i + 1
            continue
        value = prefix.speech
        if value.endswith(tuple(".?!…,")) or not looks_like_name(value):
            break
        if length and (" " in value or not value.isalpha()):  # a bare "Hello" is speech
            length = i + 1
    return length


def leave_out_title(
    title: Sequence[Line], turns: Sequence[Turn], source: str, left_out: Counter[str]
) -> None:
    """Count the lines above the first speaker, unless they are too many for a title."""
    left_out["title lines"] += len(title)
    words = sum(len(text.split()) for _, text in title)
    if turns and words > 200:
        require(
            words < sum(len(text.split()) for turn in turns for text in turn.speech) / 4,
            f"{source}, line {turns[0].line}: the first speaker comes after {words:,} words. "
            "Name the speaker of those words, or remove them.",
        )
