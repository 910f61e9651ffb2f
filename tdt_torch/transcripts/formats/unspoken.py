"""What a transcript holds that nobody said: cover forms, summaries, notices and closing lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from tdt_torch.transcripts.formats import names
from tdt_torch.transcripts.formats.headers import ALONE, Header
from tdt_torch.transcripts.formats.lines import TIME, Line, is_finished
from tdt_torch.transcripts.formats.speaker_lines import Headers, SpeakerLines
from tdt_torch.transcripts.speakers import usual_role

_TRANSCRIPT = r"(?:tran?s[ck]ri\w+|trascri\w+|文字起こし|转录|轉錄|逐字稿)"
_EVENT = r"(?:transcri\w+|recording|audio|meeting|call|interview|session|file|tape|conversation)"
_END = (
    rf"(?:the )?end(?: of(?: the)? {_EVENT})?(?: \d+)?|end {_EVENT}"
    rf"|(?:the |this )?{_EVENT} (?:has )?(?:ended|ends)(?: after .*)?"
    r"|e(?:i?nde|nd) (?:de[rs] \w+|gesprek|interview)|fi[nm]e? d\w+ (?:la |l')?[\w']+"
    r"|(?-i:FI[NM]E?|EI?NDE)|\w{0,4}(?:结束|結束|終了)"
)
_COMES_OR_GOES = (
    r"(?:has |was )?(?:(?:started|stopped) (?:transcription|recording|presenting|.*sharing)"
    rf"|(?:re)?joined|left|(?:(?:re)?joined|left|entered) the (?:{_EVENT}|chat|(?:waiting )?room))"
    r"|is (?:now )?presenting|ist de[mr] \w+ beigetreten"
    r"|hat d\w+ \w+ (?:gestartet|beendet|verlassen)"
    r"|(?:se (?:unió|ha unido) a|abandonó|a rejoint|a quitté) la r[eé]uni[oó]n"
    rf"|(?:heeft|ha|a|inició|iniciou|detuvo)(?: \w+){{0,2}} {_TRANSCRIPT}(?: \w+)?"
)
_NOTICE = re.compile(
    rf"\W{{0,9}}(?:{TIME}\W{{0,4}})?(?:system: )?(?:(?P<end>{_END})"
    rf"|(?:begin|start)(?: of)? {_EVENT}|(?-i:TRANSCRIPT OF AUDIO).*|part \d+ of \d+ ends"
    r"|(?:recording|transcription) (?:has )?(?:started|stop(?:ped|s)|paused|resumed|in progress)"
    r"|this (?:meeting|call) is being (?:recorded|transcribed)"
    r"|page \d+(?: (?:of|/) \d+)?|(?<=- )\d+ -|ai-generated content .*"
    r"|transcribed (?:by|with) (?:https?://\S+|\w+\.ai\b.*)"
    rf"|(?P<who>[^\s:.?!]++(?: ++[^\s:.?!]++){{0,5}}?) (?:{_COMES_OR_GOES}))"
    rf"(?:\W{{1,4}}(?:at )?{TIME})?\W{{0,9}}|[-_=*]{{3,}}",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"\W*(?:(?:full|meeting|audio|begin|start of) |.* [-–] )?{_TRANSCRIPT}\W*", re.IGNORECASE
)
_TASKS = r"action items|(?:suggested )?next steps|to-?dos?"
_SUMMARY = re.compile(
    rf"\W*(?:(?:ai|meeting|session|key|transcriber'?s?) )?(?:(?P<tasks>{_TASKS})|summary|overview"
    r"|(?:quick )?recap|(?:therapist|counsell?or|clinician)['’]?s? notes?"
    r"|keywords|notes|highlights|takeaways|points|zusammenfassung|samenvatting|resum[eo]n?|résumé"
    r"|riassunto|摘要|要約)(?:[^\w.?!]*|[:：].*)",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"{_TRANSCRIPT}|(?:computer|machine|ai|auto\w*)[ -]generated|generated (?:by|with|auto)"
    r"|powered by|exported (?:by|from|on)|all rights reserved|copyright|©|\w\.ai\b|subtitles by"
    r"|(?:made|created|recorded|produced) (?:with|using|by) (?-i:[A-Z])|https?://\S+$|^disclaimer"
    r"|this (?:document|file|text)\b|^\W*confidential"
    r"|\bwww\.|thank you for (?:using|choosing)|^[^\[(]* \d\d:\d\d:\d\d",
    re.IGNORECASE,
)
_PUNCTUATED = re.compile(r"[.?!…。？！]|[,-]$")
_SPOKEN = re.compile(r"\b(?:I|[Mm][ey]|[Ii]ch|[Ii]k|[Jj]e|[Yy]o)\b|[?？我私]")


def notices(lines: list[Line], colons: Headers) -> Iterator[tuple[int, bool]]:
    """The position of each line like `Ann joined the meeting`, and whether it marks the end.

    `colons` holds the lines that can be read as `NAME: speech`.
    """
    speakers = {header.name for header in colons.values()}
    for i, line in enumerate(lines):
        text = line.text
        if len(text) > 120 or (i in colons and colons[i].speech and colons[i].name != "System"):
            continue
        if _SPOKEN.search(text) or not (notice := _NOTICE.fullmatch(text)):
            continue
        wrapped = text[0].islower() or any(x.text[0].islower() for x in lines[i + 1 : i + 2])
        if wrapped and not text.isupper():
            continue
        if (who := notice["who"]) and text.startswith(who):
            # `Sarah left the room.` is a sentence, unless Sarah is in the meeting.
            speakers = speakers or {other.text.split("  ")[0] for other in lines}
            is_full_name = " " in who and _names_someone(who) and not text.endswith("room.")
            if who not in speakers and not is_full_name and text.endswith((".", "left")):
                continue
        yield i, bool(notice["end"])


def start_of_talk(lines: list[Line], found: SpeakerLines, colons: Headers) -> tuple[int, bool]:
    """Where the first turn stands, and whether a heading such as `Transcript` vouches for that."""
    first_main = next((i for i, h in found.headers.items() if h.name in found.main), len(lines))
    # A summary may quote the speakers, so the heading can come after their first mention. It
    # cannot come after a question or half the turns, where it would be a page's heading.
    summarised = any(_SUMMARY.fullmatch(line.text) for line in lines[:first_main])
    turns = list(found.headers)
    asks = next((i for i in turns if "?" in lines[i].text and i >= first_main), len(lines))
    above = range(max(first_main, min(asks, turns[len(turns) // 2])) if summarised else first_main)
    heading = next((i for i in above if _HEADING.fullmatch(lines[i].text)), -1)
    start = _end_of_form(lines, found, colons, heading + 1)
    if summarised and heading < 0:
        start = max(start, _end_of_tasks(lines, first_main, min(asks, turns[len(turns) // 2])))
    first = next((i for i in found.headers if i >= start), len(lines))
    return first, heading >= 0 and summarised


def _end_of_tasks(lines: list[Line], first_main: int, limit: int) -> int:
    """Where a list of tasks above the talk ends, which is at an empty line; 0 if there is none."""
    matches = ((i, _SUMMARY.fullmatch(lines[i].text)) for i in range(first_main))
    tasks = next((i for i, summary in matches if summary and summary["tasks"]), limit)
    return next((i for i in range(tasks + 2, limit + 1) if _gap(lines, i) > 1), 0)


def _gap(lines: list[Line], i: int) -> int:
    return lines[i].number - lines[i - 1].number


def _end_of_form(lines: list[Line], found: SpeakerLines, colons: Headers, top: int) -> int:
    """Where a run of entries such as `Date: 3 May` and `Client: Ann Lee` ends, or else `top`."""

    def words_of(i: int, header: Header) -> str:
        return header.speech or "".join(line.text for line in lines[i + 1 : i + 2])

    turns = list(islice(found.headers.items(), 24))
    uses = Counter(header.name for _, header in turns)
    speakers = {name for name in found.main if uses[name] > 1}
    speakers = speakers if len(speakers) > 1 else set(found.main)
    endings = [words_of(*turn)[-9:] for turn in turns]
    punctuated = 2 * sum(bool(_PUNCTUATED.search(ending)) for ending in endings) >= len(turns)
    end, named, entries, may_be_talk = top, 0, 0, False
    for i in range(top, min(len(lines), top + 60)):
        header = found.headers.get(i) or colons.get(i)
        if header is None:
            continue
        value = re.sub(r"\b(?:[A-Z]|Dr|Mrs?|Ms|Prof)\.|\(.*\)", "X", words_of(i, header))
        is_value = bool(value) and not _PUNCTUATED.search(value)
        is_someone = is_value and _names_someone(value)
        is_speaker = header.name in speakers and i in found.headers
        if is_speaker and not is_someone:
            # `Client: aged 45` is an entry only if a field such as `Date` follows it.
            if not (is_value and punctuated):
                break
            is_entry, may_be_talk = False, True
        elif may_be_talk:
            is_entry = not is_speaker and names.is_field(header.name)
            if not is_entry:
                break
        elif is_speaker:
            # A turn may be just a name, and one word may be any answer, so each needs support.
            named += 1
            is_entry = (end > top or punctuated) and (named > 1 or not value.isalpha())
            is_entry = is_entry or usual_role(value) is not None
        else:
            # A form may end in a sentence, such as `Risk: None found.`, above an empty line.
            closes = entries > 1 and _gap(lines, i) == 1 and i + 1 < len(lines)
            closes = closes and _gap(lines, i + 1) > 1 and usual_role(header.name) is None
            is_entry = (
                names.is_field(header.name) or is_someone or (is_value and end > top) or closes
            )
        if is_entry:
            end, entries = i + 1, entries + 1
    return end


def _names_someone(value: str) -> bool:
    """`Ann Lee`, `P07` or `Interviewer`, but not `Hi Ann` or `NOT BAD`."""
    has_case = value.lower() != value and not (value.isupper() and " " in value)
    return has_case and names.looks_like_name(value) and not names.has_common_word(value)


def end_of_talk(lines: list[Line], found: SpeakerLines, colons: Headers, marks: set[int]) -> int:
    """Where the closing lines start, or the number of lines if there are none.

    `marks` holds the position of each line that follows a mark such as `END TRANSCRIPT`.
    """
    main = [i for i, header in found.headers.items() if header.name in found.main]
    main = main or list(found.headers)
    # A list of tasks names the speakers once more.
    for i in range(main[max(1, len(main) - 6)] - 1 if len(main) > 1 else main[0], main[-1]):
        summary = i not in found.headers and _SUMMARY.fullmatch(lines[i].text)
        if summary and summary["tasks"] and not any("?" in line.text for line in lines[i:]):
            main = [position for position in main if position < i] or main
            break
    last = main[-1] + (not found.headers[main[-1]].speech)
    # A program sets its closing lines further from the last turn than one turn from another.
    lone = second_paragraph(range(main[0], len(lines)), found) if last + 1 < len(lines) else None
    stands_apart = (
        lone == last + 1
        and len(main) > 4
        and _gap(lines, last + 1) > max(_gap(lines, i) for i in main[1:])
    )
    for i in range(last + 1, len(lines)):
        text, field = lines[i].text, colons.get(i)
        if i in marks and i not in found.headers:
            return i
        apart = is_finished(lines[i - 1].text) or _gap(lines, i) > 1
        if apart and (not text[0].islower() or text[:4] == "http") and not _SPOKEN.search(text):
            is_form = field and names.is_field(field.name) and not is_finished(text)
            if is_form or stands_apart or _SUMMARY.fullmatch(text) or _CLOSING.search(text):
                return i
        stands_apart = False
    return len(lines)


def second_paragraph(talk: Iterable[int], found: SpeakerLines) -> int | None:
    """The first of these lines that goes on with a turn which already has its words."""
    for before, i in pairwise(talk):
        header = found.headers.get(before)
        if i not in found.headers and (header is None or header.speech):
            return i
    return None


def avatars(lines: list[Line], found: SpeakerLines) -> set[int]:
    """The lines on which a meeting's page shows the initials of the speaker below."""
    if found.style != ALONE:
        return set()
    above = {
        i - 1
        for i, header in found.headers.items()
        if i and len(text := lines[i - 1].text) <= 3 and i - 1 not in found.headers
        if set(text) <= {word[0].upper() for word in header.name.split()}
    }
    return above if len(above) > 1 else set()
