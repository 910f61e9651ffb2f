"""Transcripts that are lines of text, in which a header with the speaker's name opens each turn."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator

from tdt_torch.errors import require
from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.formats import speaker_lines, unspoken
from tdt_torch.transcripts.formats.headers import ALONE, colon_header, without_time
from tdt_torch.transcripts.formats.lines import Line, without_margins
from tdt_torch.transcripts.formats.speaker_lines import Headers, Known, SpeakerLines
from tdt_torch.transcripts.speakers import usual_role
from tdt_torch.transcripts.tables import COUNSELOR, PATIENT

_OVERLAP = re.compile(r"(?<!:)// ?([^\W\d][\w .'’-]{0,30})[:：](?!//)(.*?)(?://|$)")
_RUN_ON = re.compile(r"(?:(?<=[.?!…\]])\s+|(?<=[。？！]))([^\W\d][\w '’-]{0,30})[:：]\s*")
_MAY_BE_SPEAKER = "lines that may name a speaker (kept, as speech)"


def read(lines: list[Line], source: str, known: Known) -> Reading:
    """One session from a document's lines. `source` names it in messages."""
    left_out: Counter[str] = Counter()
    lines, colons, marks = _without_notices(without_margins(lines, left_out), left_out)
    found = speaker_lines.find(lines, colons, known)
    if not found.headers:
        return one_session(source, [], left_out)
    start, vouched = unspoken.start_of_talk(lines, found, colons)
    end = unspoken.end_of_talk(lines, found, colons, marks)
    left_out.update({"title lines": start, "closing lines": len(lines) - end})
    if not vouched:
        _refuse_long_title(lines[:start], lines[start:end], source)

    title = {line.text for line in lines[:start]}
    avatars = unspoken.avatars(lines, found)
    talk = [
        i
        for i in range(start, end)
        if i in found.headers
        or not (i in avatars or lines[i].text in title or _is_heading(lines, i, found))
    ]
    left_out["headings"] = end - start - len(talk)
    turns = _turns(lines, talk, found)
    # Programs start a new header at each pause, whereas a typist does so for a new turn.
    if found.style in (ALONE, "time") or all(t.speaker.startswith("SPEAKER_") for t in turns):
        turns = merge_by_speaker(turns)
        left_out["speakers' names with no words"] += sum(not any(turn.speech) for turn in turns)
        turns = merge_by_speaker([turn for turn in turns if any(turn.speech)])
    doubts = _doubts(lines, [i for i in found.doubtful if start < i < end], source, left_out)
    doubts += _doubts_at_the_edges(lines, talk, found, colons, source, vouched)
    return one_session(source, split_interruptions(turns, found.main), left_out, doubts)


def read_cues(lines: list[Line], source: str, known: Known, left_out: Counter[str]) -> Reading:
    """One session from the text of subtitles, in which each cue's first line has its `time`."""
    lines, colons, _ = _without_notices(lines, left_out)
    found = speaker_lines.find(lines, colons, known)
    start = next(iter(found.headers), len(lines))
    left_out["cues before the first speaker"] += start
    _refuse_long_title(lines[:start], lines[start:], source)
    turns = merge_by_speaker(_turns(lines, range(start, len(lines)), found))
    doubts = _doubts(lines, [i for i in found.doubtful if i > start], source, left_out)
    return one_session(source, split_interruptions(turns, found.main), left_out, doubts)


def _without_notices(
    lines: list[Line], left_out: Counter[str]
) -> tuple[list[Line], Headers, set[int]]:
    """The other lines, their readings as `NAME: speech`, and those that follow an end mark."""
    colons = {i: header for i, line in enumerate(lines) if (header := colon_header(line.text))}
    notices = dict(unspoken.notices(lines, colons))
    if not notices:
        return lines, colons, set()
    left_out["notices such as END TRANSCRIPT"] += len(notices)
    kept = [i for i in range(len(lines)) if i not in notices]
    colons = {new: colons[old] for new, old in enumerate(kept) if old in colons}
    marks = {new for new, old in enumerate(kept) if notices.get(old - 1)}
    return [lines[i] for i in kept], colons, marks


def _is_heading(lines: list[Line], i: int, found: SpeakerLines) -> bool:
    """Whether line `i` is like `SECOND HALF:`, just above a turn."""
    text = lines[i].text
    return text.endswith(":") and text.isupper() and (i + 1 in found.headers or i + 1 == len(lines))


def _turns(lines: list[Line], talk: Collection[int], found: SpeakerLines) -> list[Turn]:
    turns: list[Turn] = []
    for i in talk:
        line = lines[i]
        if header := found.headers.get(i):
            start = line.time if math.isnan(header.start) else header.start
            turns.append(Turn(line.number, header.name, [header.speech], start))
        else:
            turn = turns[-1]
            if math.isnan(turn.start) and turn.speech == [""]:
                turn.start = line.time
            turn.speech.append(without_time(line.text))
    return turns


def split_interruptions(turns: list[Turn], speakers: Collection[str]) -> list[Turn]:
    """Give a header inside a line a turn of its own, if it marks an overlap or is a speaker's.

    noScribe and f4 write an overlap as `//Ann: words//`, after which the first speaker goes on.
    """
    split = []
    for turn in turns:
        text = " ".join(turn.speech)
        pieces = list(_pieces(turn.speaker, text, speakers)) if ":" in text or "：" in text else []
        if len(pieces) < 2:
            split.append(turn)
            continue
        cues = [Turn(turn.line, who, [said.strip()]) for who, said in pieces if said.strip()]
        for first in cues[:1]:
            first.start = turn.start
        split += merge_by_speaker(cues)
    return split


def _pieces(speaker: str, text: str, speakers: Collection[str]) -> Iterator[tuple[str, str]]:
    parts = _OVERLAP.split(text)
    for i in range(0, len(parts), 3):
        done = 0
        for header in _RUN_ON.finditer(parts[i]):
            name = header[1].strip()
            is_role = len(name) > 2 and usual_role(name) in (PATIENT, COUNSELOR)
            if name in speakers or (is_role and not name.islower()):
                yield speaker, parts[i][done : header.start()]
                speaker, done = name, header.end()
        yield speaker, parts[i][done:]
        if i + 1 < len(parts):
            yield parts[i + 1].strip(), without_time(parts[i + 2])


def _doubts(
    lines: list[Line], doubtful: list[int], source: str, left_out: Counter[str]
) -> list[str]:
    left_out[_MAY_BE_SPEAKER] += len(doubtful)
    return [
        f"{source}, line {lines[i].number}: may name a speaker, and is read as speech. If it "
        "does, write it as the other headers are, and give the speaker a role in data.roles"
        for i in doubtful
    ]


def _doubts_at_the_edges(
    lines: list[Line],
    talk: list[int],
    found: SpeakerLines,
    colons: Headers,
    source: str,
    vouched: bool,
) -> list[str]:
    """Speech that may have gone with the title or the closing lines, and the reverse."""
    doubts = []
    if talk and unspoken.second_paragraph(talk, found) == talk[-1] and len(found.headers) > 9:
        doubts.append(
            f"{source}, line {lines[talk[-1]].number}: is read as speech. "
            "If it is a closing line that nobody said, remove it"
        )
    if talk and not vouched:
        above = {i: colons[i] for i in found.doubtful if i == talk[0] - 1 and i in colons}
        doubts += [
            f"{source}, line {lines[i].number}: is left out with the title or the closing lines, "
            "though it may be a turn. If it is one, remove the form or the summary beside it"
            for i, header in (above | found.headers).items()
            if not talk[0] <= i <= talk[-1] and header.speech.endswith((".", "?", "!"))
        ][:1]
    return doubts


def _refuse_long_title(title: list[Line], talk: list[Line], source: str) -> None:
    words = sum(len(line.text.split()) for line in title)
    if talk and words > 200:
        require(
            words < sum(len(line.text.split()) for line in talk) / 4,
            f"{source}, line {talk[0].number}: the first speaker comes after {words:,} words. "
            "Name the speaker of those words, or remove them.",
        )
