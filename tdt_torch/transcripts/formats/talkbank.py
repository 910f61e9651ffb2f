"""CHAT, the format of TalkBank and CLAN: `*PAR:` opens an utterance, and a tab continues it."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.formats.lines import Line
from tdt_torch.transcripts.speakers import usual_role

_TIER = re.compile(r"([*%])([^\s:]{1,20}) ?:\s*|@[A-Z]")
_BULLET = re.compile(r"[\x15•·][^\x15•·]{0,200}?(\d{1,9})_\d+[\x15•·]|\b(\d{1,9})_\d+$")
_CODES = [
    (re.compile(r"&=(\S+)"), r"[\1]"),  # An event such as `&=laughs` becomes a note.
    (re.compile(r"&\*\S+|(?<!\S)\+[^\w\s]+(?<![.?!])|@[a-z][\w:$]*|&[-+~]?(?=\w)|[<>⌈⌉⌊⌋‡]"), ""),
    (re.compile(r"(?<!\S)\+[^\w\s]*?([.?!]+)"), r"\1"),
    (re.compile(r"(?<=\w)\((\w+)\)|\((\w+)\)(?=\w)"), r"\1\2"),  # `(be)cause` is one word.
    (re.compile(r"(?<=\w)[_+](?=\w)"), " "),
]


def is_chat(lines: list[Line]) -> bool:
    """Whether a document starts as a CHAT file does."""
    return any(line.text.startswith(("@UTF8", "@Begin", "@Participants:")) for line in lines[:10])


def read(lines: list[Line], source: str) -> Reading:
    """One session, with the roles that `@Participants` states. `source` names it in messages."""
    tiers: list[Turn] = [Turn(0, "", [])]
    for line in lines:
        if tier := _TIER.match(line.text):
            is_speech = tier[1] == "*"
            text = line.text[tier.end() :] if is_speech else line.text
            tiers.append(Turn(line.number, tier[2] if is_speech else "", [text]))
        else:
            tiers[-1].speech.append(line.text)
    others = [" ".join(tier.speech) for tier in tiers if tier.speech and not tier.speaker]
    turns = merge_by_speaker([_utterance(tier) for tier in tiers if tier.speaker])
    reading = one_session(source, turns, Counter({"headers and comments in CHAT": len(others)}))
    listed = next((text for text in others if text.startswith("@Participants:")), "")
    people = filter(None, map(str.split, listed.partition(":")[2].split(",")))
    roles = {words[0]: words[-1] for words in people if usual_role(words[-1]) is not None}
    return replace(reading, stated=np.array([roles.get(t.speaker, "") for t in turns], object))


def _utterance(tier: Turn) -> Turn:
    text = " ".join(tier.speech)
    bullet = _BULLET.search(text)
    text = _BULLET.sub("", text)
    for code, plain in _CODES:
        text = code.sub(plain, text)
    start = int(bullet[1] or bullet[2]) / 1000 if bullet else math.nan
    return Turn(tier.line, tier.speaker, [" ".join(text.split())], start)
