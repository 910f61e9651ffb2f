"""Which lines of a file open a turn. What recurs in the file tells a header from speech.

The style whose names recur most is the file's, and those names are its main speakers. A name that
occurs once opens a turn if it stands as their names do, so that the user is asked for its role. A
line that could go either way is read as speech and reported.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tdt_torch.transcripts.formats import names
from tdt_torch.transcripts.formats.headers import (
    ALONE,
    BRACKETS,
    COLON,
    OTHER_STYLES,
    Header,
    header_in,
)
from tdt_torch.transcripts.formats.lines import BARE_TIME, SURE_TIME, Line, is_finished, time_in
from tdt_torch.transcripts.speakers import is_anonymous, speaker_key, usual_role

Known = Mapping[str, bool]  # from the roles table: whether a speaker's key is a speaker at all
Headers = dict[int, Header]  # by the line's position, in order

_MOST = 0.8  # the share of a file's headers that makes a habit
_UNBEATABLE = 0.45  # the share of a file's lines that its main speakers open
_NUMBERED = re.compile(r"(\D+?)[ ._-]?\(?\d{1,4}s?\)?(?: \(\D*\))?|\S*\d\S* (\D+\d?)")
_BARE_TIME = re.compile(rf"{BARE_TIME}\s*")
_ENDS_IN_TIME = re.compile(r"(?:\s\s|[\])] )\d[\d:]+:\d\d$|:\d\d\):$")
_LIST_ITEM = re.compile(r"[ABIa-z]|\d")


@dataclass(frozen=True)
class SpeakerLines:
    headers: Headers
    main: frozenset[str]  # the names that are surely speakers
    style: str
    doubtful: list[int]  # the positions of lines that are read as speech, and may be headers


def find(lines: list[Line], colons: Headers, known: Known) -> SpeakerLines:
    """Find the headers among `lines`, given those that can be read as `NAME: speech`."""
    sure = {name for name in {h.name for h in colons.values()} if _is_sure(name, known)}
    taken = {i for i, header in colons.items() if header.name in sure}
    layout = _best_layout(lines, colons, taken, known)

    headers: Headers = {}
    doubtful = []
    for i in range(len(lines)):
        header = layout.headers.get(i)
        if header and header.name in layout.settled:
            headers[i] = header
            continue
        started = bool(headers)
        # The line after a header with no words holds those words, whatever it looks like.
        if started and layout.own_line and i - 1 in headers and not headers[i - 1].speech:
            has_time = header and layout.timed and not math.isnan(header.start)
            marked = has_time and re.search(r"\s\s|:$", lines[i].text)
            if header and (marked or header.name == headers[i - 1].name):
                headers[i] = header
            continue
        # Another style counts only for a main speaker, so few lines need the whole grammar.
        text = lines[i].text
        styles = OTHER_STYLES if any(name in text[:130] for name in layout.main) else []
        others = [colons.get(i), layout.candidates.get(i)]
        others += [header_in(style, text) for style in styles if i not in taken]
        readings = [header] if header else []
        readings += [h for h in others if h and not (header and h.style == header.style)]
        verdicts = [layout.opens_turn(i, reading, started) for reading in readings]
        if any(verdicts):
            headers[i] = readings[verdicts.index(True)]
        elif None in verdicts or (started and layout.resembles_header(i)):
            doubtful.append(i)
    return SpeakerLines(headers, frozenset(layout.main), layout.style, doubtful)


def _best_layout(lines: list[Line], colons: Headers, taken: set[int], known: Known) -> "_Layout":
    """The file in the style that fits best. The lines in `taken` are surely `NAME: speech`."""
    layouts: list[_Layout] = []
    for separator in (COLON, *OTHER_STYLES):
        found = (
            colons.items()
            if separator == COLON
            else (
                (i, header_in(separator, line.text))
                for i, line in enumerate(lines)
                if i not in taken
            )
        )
        styles: dict[str, Headers] = defaultdict(dict, {separator: {}})
        for i, header in found:
            if header:
                styles[header.style][i] = header
        layouts += [
            _Layout(lines, style, headers, known)
            for style, headers in styles.items()
            if headers or not layouts
        ]
        best = max(layouts, key=_Layout.support)
        if len(best.main) > 1 and best.support()[0] >= _UNBEATABLE * len(lines):
            break
    return best


def _is_sure(name: str, known: Known) -> bool:
    return known.get(speaker_key(name), usual_role(name) is not None or is_anonymous(name))


class _Layout:
    """A file as it reads in one style."""

    def __init__(self, lines: list[Line], style: str, headers: Headers, known: Known) -> None:
        self.lines, self.style, self.candidates, self.known = lines, style, headers, known
        self.headers = _without_bare_times(_without_turn_numbers(headers))
        self.main = self._main_speakers()
        usual = [i for i, header in self.headers.items() if header.name in self.main]
        usual = usual or [i for i, h in self.headers.items() if names.looks_like_name(h.name)]
        self.own_line = style == ALONE or _is_habit(lambda i: not self.headers[i].speech, usual)
        self.timed = _is_habit(self._has_time, usual)
        self.wide = style == ALONE and _is_habit(self._is_wide, usual)
        if self.own_line and usual:
            self.headers = {
                i: header
                for i, header in self.headers.items()
                if not header.speech and (not self.timed or self._has_time(i))
                if not self.wide or self._is_wide(i)  # `Work 10:30` is speech beside `Ann  0:05`.
            }
            self.main = self._main_speakers()
        # A wrapped line can start with any word, as in "I told my / therapist: never".
        lower_case = 2 * sum(self.counts[n] for n in self.main if n.islower()) >= len(self.headers)
        self.settled = {
            name
            for name in self.main
            if self.counts[name] > 2 or not (style == ALONE or (name.islower() and not lower_case))
        }

    def _main_speakers(self) -> set[str]:
        self.counts = counts = Counter(header.name for header in self.headers.values())
        if self.style == ALONE:
            # A recurring `Okay` is followed by a header, and a speaker's name by speech.
            uses = {i: counts[header.name] for i, header in self.headers.items()}
            uses[len(self.lines)] = len(self.lines)
            counts = Counter(
                h.name for i, h in self.headers.items() if uses.get(i + 1, 0) < uses[i]
            )
        total = counts.total()
        regular = {
            name
            for name, count in counts.items()
            if count >= max(2, total / 10) and self.known.get(speaker_key(name), True)
            # `Me:` or `Subject:` at the start of every other turn is a speaker after all.
            if (count >= max(3, total / 4) and not name.islower() and " " not in name)
            or not (names.is_remark(name) or names.is_field(name))
            if not names.is_note(name)
        }
        if self.style != COLON and len(regular) < 2:
            regular = set(filter(names.looks_like_name, regular))
        sure = {name for name in self.counts if _is_sure(name, self.known)}
        if self.style == ALONE:  # A wrapped line may hold nothing but `mother`.
            sure = {name for name in sure if not name.islower() or speaker_key(name) in self.known}
        main = regular | sure
        # Beside two real speakers, a single `A:` or `1:` is an item in a list, and `I -` a stammer.
        items = {name for name in main - regular if _LIST_ITEM.fullmatch(name)}
        items -= {name for name in items if speaker_key(name) in self.known}
        return main - items if len(main - items) > 1 else main

    def support(self) -> tuple[int, int]:
        """How well the style fits: its main speakers' turns, and then its other likely names."""
        likely = (
            names.looks_like_name(header.name) and (self.style == COLON or self._has_time(i))
            for i, header in self.headers.items()
            if header.name not in self.main
        )
        return sum(self.counts[name] for name in self.main), sum(likely)

    def opens_turn(self, i: int, header: Header, started: bool) -> bool | None:
        """Whether line `i`, read as `header`, opens a turn. None means that it may."""
        name, can_start = header.name, not started or self._can_start(i)
        if not self.known.get(speaker_key(name), True) or names.is_note(name):
            return False
        if header is not self.headers.get(i):
            return self._opens_out_of_style(header, can_start, started)
        after = self.headers.get(i + 1)
        has_words = i + 1 < len(self.lines) and not (after and after.name in self.settled)
        if name in self.main and self.style == ALONE:
            return has_words or self.counts[name] > 1
        if name in self.main:
            return can_start or self.is_stamped(i)
        if names.is_field(name) or (names.is_title(name) and not (started and self.is_stamped(i))):
            return False
        likely = names.looks_like_name(name)
        has_words = has_words and not (after and after.name in self.main)
        if self.style == ALONE and self.timed:
            marked = self._is_wide(i) or re.search(rf"\S {SURE_TIME}$", self.lines[i].text)
            return has_words and (likely or bool(marked and not names.is_remark(name)))
        if names.is_remark(name):
            return self.is_stamped(i) and (self.own_line or None)
        if self.is_stamped(i):
            return True
        if not header.speech:
            if not likely or (name.endswith(".") and names.has_common_word(name)):  # `I'm Dr.`
                return self.style == ALONE and has_words and can_start and " " not in name and None
            return has_words and (can_start or name.isupper())
        if _LIST_ITEM.fullmatch(name):
            return can_start and (name != "I" or self.style == COLON) and None
        is_sentence = _is_sentence(header.speech)
        if (
            self.style == BRACKETS
            and name.islower()
            and (" " in name or not any(map(str.islower, self.main)))
        ):
            return False  # It is a note, such as `[door opens]`.
        if not likely:
            short = can_start and len(name.split()) <= 2
            recurs = self.counts[name] > 1 or all(map(str.islower, self.main))
            is_someone = name.islower() or usual_role(name.split()[-1]) is not None  # `Bo's wife`
            return short and ((is_someone and (is_sentence or recurs)) or None)
        if self.style == COLON and (name.isupper() or self.counts[name] > 1):
            return True
        # `Sarah: Hello.` is a turn in any file, but `Work: bad.` only where the names look alike.
        capitals = len(self.main) > 1 and all(n.isupper() and len(n) > 1 for n in self.main)
        stands_out = (capitals or self.style != COLON) and not is_sentence
        unwrapped = len(self.headers) == len(self.lines) or not self.main
        return (not stands_out and (can_start or unwrapped)) or None

    def _opens_out_of_style(self, header: Header, can_start: bool, started: bool) -> bool | None:
        """A typist may slip into another style, but only for someone who is surely a speaker."""
        name = header.name
        if header.style == COLON:
            if _LIST_ITEM.fullmatch(name) or not (name in self.main or _is_sure(name, self.known)):
                return (
                    can_start and names.looks_like_name(name) and not names.is_field(name) and None
                )
            return can_start or not name.islower()
        if name not in self.main or not (started or header.speech):
            timed = started and can_start and self.timed and not math.isnan(header.start)
            return timed and header.style == self.style and names.looks_like_name(name) and None
        if name == "I":  # `I - I don't know` is more often a stammer.
            return can_start and not re.match(r"I\b", header.speech) and None
        return can_start and (not header.speech or _is_sentence(header.speech) or None)

    def resembles_header(self, i: int) -> bool:
        """Whether line `i` is like `Client Yes.`, or ends in a time as the file's headers do."""
        text = self.lines[i].text
        if self.own_line and self.timed and _ENDS_IN_TIME.search(text[-40:]):
            return True
        rests = (text[len(name) :] for name in self.main if name != "I" and text.startswith(name))
        return any(re.match(r"[.,]? [A-Z]", rest) for rest in rests) and self._can_start(i)

    def is_stamped(self, i: int) -> bool:
        """Whether line `i` has a time, in a file whose headers have times."""
        return self.timed and self._has_time(i)

    def _is_wide(self, i: int) -> bool:
        return bool(re.search(r"\s\s|\t", self.lines[i].text))

    def _has_time(self, i: int) -> bool:
        header, lines = self.headers[i], self.lines
        below = not header.speech and i + 1 < len(lines) and not math.isnan(lines[i + 1].time)
        return below or not (math.isnan(header.start) and math.isnan(lines[i].time))

    def _can_start(self, i: int) -> bool:
        """Whether line `i` is unlikely to be the rest of a wrapped sentence."""
        above = self.lines[i - 1].text
        if is_finished(above):
            return True
        before, after = self.headers.get(i - 1), self.headers.get(i + 1)
        # Lines wrap only when they are full, and speakers take turns.
        return bool(before and (len(above) < 25 or (after and after.name == before.name)))


def _is_habit(holds: Callable[[int], bool], positions: list[int]) -> bool:
    """Whether something holds of most of these lines, judged by some twenty across the file."""
    sample = positions[:: len(positions) // 20 | 1]  # An odd step meets both speakers.
    return sum(map(holds, sample)) >= max(1, _MOST * len(sample))


def _is_sentence(speech: str) -> bool:
    """Whether the words start as a turn does, and not as the rest of a remark."""
    return bool(speech) and not speech[0].islower() and not speech[0].isdigit()


def _without_turn_numbers(headers: Headers) -> Headers:
    """In `A.1, B.2, A.3` or `L1 Ann, L2 Bo`, no name recurs because the number counts the turns."""
    counts = Counter(header.name for header in headers.values())
    stems = {
        name: match[match.lastindex or 0] for name in counts if (match := _NUMBERED.fullmatch(name))
    }
    turns = sum(counts[name] for name in stems)
    recurring = sum(count > 1 for count in Counter(stems.values()).values())
    if recurring < 2 or len(stems) < _MOST * turns or turns < len(headers) / 2:
        return headers
    return {i: replace(h, name=stems.get(h.name, h.name)) for i, h in headers.items()}


def _without_bare_times(headers: Headers) -> Headers:
    """`Ann: 10:30` is an answer, unless most of the speakers' turns start with a time."""
    times = {
        i: match
        for i, header in headers.items()
        if header.speech[:1].isdigit() and (match := _BARE_TIME.match(header.speech))
    }
    timed = {headers[i].name for i in times}
    if len(times) <= max(2, sum(header.name in timed for header in headers.values()) / 2):
        return headers
    return headers | {
        i: replace(headers[i], start=time_in(match[0]), speech=headers[i].speech[match.end() :])
        for i, match in times.items()
    }
