"""One model-written talk in many layouts, with what stands around it and inside it."""

import json

import pytest
from saved_studies import clock, read_anyone, save

SAID = [
    "Where shall we begin today?",
    "With the choir. I skipped it again, twice.",
    "What kept you at home?",
    "Nerves, mostly. My rule is: never sing alone.",
    "Who taught you that rule?",
    "An aunt, when I was nine.",
]
PAIRS = [("Therapist", "Client"), ("Mira Holt", "Jon Aske"), ("Speaker 1", "Speaker 2")]
# In each layout, {n} counts the turns, {t} is 00:00:07 and {m} is 0:07.
LAYOUTS = [
    "{who}: {text}",
    "{who} – {text}",
    "{who} - {text}\n",
    "{who}; {text}",
    "{who} | {text}",
    "{who} -> {text}",
    "\x1b[32m[{who}] {text}\x1b[0m",
    "\u200e[{t}] {who}: {text}",
    "{who}--{text}",
    "*{who}:* {text}",
    "L{n} {who}: {text}",
    "[{t} {who}] {text}",
    "{who} #{t}-0#: {text}",
    "{who} at {m}\n{text}",
    "{who}    {text}",
    "[{who}] {text}",
    "<{who}> {text}",
    "({who}) {text}",
    "【{who}】{text}",
    ">> {who}: {text}",
    "- {who}: {text}",
    "**{who}**: {text}",
    "{who}\n{text}\n",
    "{who}:\n{text}\n",
    "**{who}**\n{text}\n",
    "{n} {who}: {text}",
    "{n}. {who} – {text}",
    "({n}) {who}: {text}",
    "{n}\t{who}\t{text}",
    "#{t}-0# {who}: {text}",
    "{who}: #{t}-0# {text}",
    "{t} {who}\n{text}\n",
    "{m} - {who}\n  {text}\n",
    "@{m} - {who}\n{text}\n",
    "[{t}.000] - {who}\n{text}\n",
    "{t}\n{who}\n{text}\n",
    "{t}:00 - {t}:24\n{who}\n{text}\n",
    "{who}\n{m}\n{text}\n",
    "{who}\n{t} - {t}\n{text}\n",
    "{who} | {m}\n{text}\n",
    "{who} ({m})\n{text}\n",
    "{who} ({t}):\n{text}\n",
    "{who}: {m}\n{text}\n",
    "{who}: {t} {text}",
    "{who} [{t}] {text}",
    "**{who}** *{t}*\n{text}\n",
    "[{t}] [{who}] {text}",
    "[{s}.00s -> {s}.90s] {who}: {text}",
    "[03/02/2026, {t}] {who}: {text}",
    "{t}\t{t}\t{who}\t{text}",
    "{initials}\n\n{who}\n0 minutes {s} seconds{m}\n{who} 0 minutes {s} seconds\n{text}",
    "{initials}\n{who}\n{m}\n{text}",
    "{n}\n{t},000 --> {t},900\n[{who}] {text}\n",
    "{n}\n{t},000 --> {t},900\n{who}\n{text}\n",
]
TITLES = [
    "Choir study\n3 May 2026, 10:00AM\n",
    "Choir study\nTherapist: Dr. Ada Quill\nClient: P07\nRoom: the small one\nDate: 3 May\n",
    "Notes\nSummary\nThey spoke of a choir.\nOld Rules: An aunt was named.\nTranscript\n",
]
ENDINGS = [
    "Meeting ended after 00:41:10 👋\nPeople can change this text later.",
    "This transcript was generated automatically. Its accuracy may vary.",
    "[END OF RECORDING]\nQuill Typing, Leeds",
    "Summary\nThe client skipped a choir.\nAction items\n{who}: Ring the choir.",
    "Transcriber: Ada Quill\nDuration: 41 minutes",
    "Made with Quillwriter",
    "Einde gesprek",
]


def write(layout, turns):
    return "".join(
        layout.format(
            n=i + 1,
            who=who,
            text=text,
            s=7 * i,
            t=clock(7 * i),
            m=f"0:{7 * i:02}",
            initials="".join(word[0] for word in who.split()),
        )
        + "\n"
        for i, (who, text) in enumerate(turns)
    )


def talk(pair=PAIRS[0]):
    return [(pair[i % 2], text) for i, text in enumerate(SAID)]


def read(folder, text, name="a.txt"):
    turns, doubts = read_anyone(save(folder, name, text))
    return [turn[:2] for turn in turns], doubts


@pytest.mark.parametrize("layout", LAYOUTS)
def test_headers(tmp_path, layout):
    for pair in PAIRS:
        turns, doubts = read_anyone(save(tmp_path, "a.txt", write(layout, talk(pair))))
        assert ([turn[:2] for turn in turns], doubts) == (talk(pair), [])
        if any(time in layout for time in ("{t}", "{m}", "{s}")):
            assert [start for *_, start in turns] == list(range(0, 42, 7))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_someone_who_speaks_once_has_a_turn(tmp_path, layout):
    for place in (0, 3, 6):
        turns = talk(PAIRS[1])
        turns.insert(place, ("Night Porter", "Sorry, is this room free?"))
        assert read(tmp_path, write(layout, turns))[0] == turns


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if "-->" not in layout])
def test_what_stands_around_the_talk_is_left_out(tmp_path, layout):
    for i, ending in enumerate(ENDINGS):
        turns = talk(PAIRS[i % 2])
        text = f"{TITLES[i % 3]}\n{write(layout, turns)}\n{ending.format(who=turns[1][0])}"
        assert read(tmp_path, text)[0] == turns


@pytest.mark.parametrize(
    "line",
    [
        "Night Porter joined the meeting",
        "10:05 AM Night Porter has left the meeting.",
        "[Night Porter joined]",
        "Night Porter has joined.",
        "Night Porter ist der Besprechung beigetreten",
        "PART 1 OF 4 ENDS [00:05:00]",
        "Time: 00:05:00",
        "System: Recording started",
        "Client stopped transcription",
        "00:05:00",
        "(05:00)",
        "Page 2 of 9",
        "-----",
    ],
)
@pytest.mark.parametrize("layout", ["{who}: {text}", "{who}  {m}\n{text}\n", "{who}\n{text}\n"])
def test_notices_between_turns(tmp_path, layout, line):
    text = f"{write(layout, talk()[:3])}{line}\n{write(layout, talk()[3:])}"
    assert read(tmp_path, text) == (talk(), [])


@pytest.mark.parametrize(
    "line",
    [
        "Sarah left the room.",
        "My sister joined the meeting",
        "Summary: I am tired.",
        "[laughs] Yes.",
        "Well - maybe.",
        "I - I forget.",
        "20 minutes",
        "Can I have the transcript?",
        "1. Sleep.\n2. Work.\n3. Money.",
    ],
)
@pytest.mark.parametrize("layout", ["{who}: {text}", "[{who}] {text}", "{who}  {m}\n{text}\n"])
def test_a_second_paragraph_is_speech(tmp_path, layout, line):
    *turns, (who, text) = talk(PAIRS[1])
    expected = [*turns, (who, f"{text} {' '.join(line.split())}")]
    assert read(tmp_path, write(layout, talk(PAIRS[1])) + line) == (expected, [])


@pytest.mark.parametrize("slip", ["Client - {}", "Client; {}", "Client\n{}", "[Client] {}"])
def test_a_slip_into_another_style(tmp_path, slip):
    text = write("{who}: {text}", talk()).replace(f"Client: {SAID[3]}", slip.format(SAID[3]))
    assert read(tmp_path, text) == (talk(), [])


@pytest.mark.parametrize(
    ("layout", "line"),
    [
        ("{who}: {text}", "Client Not really."),
        ("{who}: {text}", "B: Not really."),
        ("{who}: {text}", "porter: not really."),
        ("{who} ({t}):\n{text}\n", "Porter: Not really."),
    ],
)
def test_a_line_that_may_be_a_header_is_reported(tmp_path, layout, line):
    turns, [doubt] = read(tmp_path, write(layout, talk()[:5]) + line)
    assert turns[-1][1].endswith(line)
    assert "may name a speaker" in doubt and "really" not in doubt


@pytest.mark.parametrize("form", ["{}.{}: ", "{}{}: ", "{} {} – "])
def test_names_that_count_the_turns(tmp_path, form):
    text = "".join(f"{form.format(w, i + 1)}{s}\n" for i, (w, s) in enumerate(talk("TC")))
    assert read(tmp_path, text) == (talk("TC"), [])


@pytest.mark.parametrize(
    "name",
    [
        *["2", "07", "(555) 010-2233", '"Jo"', "Jo [guest]", "Jo's iPhone", "Jo Aske (Leeds Choi"],
        "Jon Aske (he/him) - Leeds Community Choir Tenor Section",
    ],
)
@pytest.mark.parametrize(
    "layout", ["{who}: {text}", "{who}  {m}\n{text}\n", "{who} ({t}):\n{text}"]
)
def test_display_names(tmp_path, layout, name):
    for other in ("1", "Mira Holt"):
        assert read(tmp_path, write(layout, talk((other, name)))) == (talk((other, name)), [])


@pytest.mark.parametrize(
    "form",
    [
        "Client: aged 45\nTherapist: trainee, second year\nSession: 4\n",
        "Name: Jon Aske\nDOB: 1/2/1980\nRisk: None was found.\n",
        "Quick recap\nThey spoke of a choir.\nNext steps\nJon: Ring the choir.\n",
    ],
)
def test_forms_and_tasks_above_the_talk(tmp_path, form):
    assert read(tmp_path, f"{form}\n{write('{who}: {text}', talk())}")[0] == talk()


def test_an_unknown_closing_line_is_told_by_the_gap_above_it(tmp_path):
    text = write("{who}: {text}", talk())
    assert read(tmp_path, f"{text}\nQuill Typing, Leeds")[0] == talk()
    assert read(tmp_path, f"{text}\nShe hated my voice.")[0][-1][1].endswith("my voice.")


@pytest.mark.parametrize(
    ("layout", "speech"),
    [
        ("{who} – {text}", "Well.\nIt-it-- I forget.\nWho— Who knows?"),
        ("{who}\n{text}\n", "Hello.\nI'm Dr.\nQuill, from upstairs."),
        ("{t}\n{who}\n{text}\n", "and you think  this is nice"),
    ],
)
def test_stammers_and_stray_breaks_are_speech(tmp_path, layout, speech):
    turns = talk(PAIRS[1])
    turns[3] = (turns[3][0], speech)
    found, _ = read(tmp_path, write(layout, turns))
    assert [(who, text.split()) for who, text in found] == [(w, s.split()) for w, s in turns]


def test_short_answers_under_a_name_are_no_speakers(tmp_path):
    answers = ["so how was the choir", "Fine", "and the aunt", "Fine", "and your mother", "Mother"]
    turns = [(PAIRS[1][i % 2], text) for i, text in enumerate(answers)]
    for layout in ("{who}\n{text}\n", "{t}\n{who}\n{text}\n", "{who}\n{m}\n{text}\n"):
        assert read(tmp_path, write(layout, turns)) == (turns, [])


def test_numbered_lines_and_stretched_sounds(tmp_path):
    text = "08 T:  we:ll how\n09     wa:s it\n10     (0.4)\n11 C:  two\n12     3 times\n13 T:  mm\n"
    expected = [("T", "we:ll how wa:s it (0.4)"), ("C", "two 3 times"), ("T", "mm")]
    assert read(tmp_path, text) == read(tmp_path, text.replace(": ", " ")) == (expected, [])


def test_headers_inside_a_line(tmp_path):
    text = "S00: So //S01: Mhm// you left. S01: I did.\n//S00: Why?//\nS01: See http://a.org/b: x."
    assert read(tmp_path, text)[0] == [
        *[("S00", "So"), ("S01", "Mhm"), ("S00", "you left."), ("S01", "I did.")],
        *[("S00", "Why?"), ("S01", "See http://a.org/b: x.")],
    ]


@pytest.mark.parametrize(
    "timing",
    [
        "00:00:14.000 -- 00:00:14.900",
        "00:00:14.000\t-->\t00:00:14.900 align:start line:0%",
        "00:00:14,000 → 00:00:14,900",
        "00:00:14.000 00:00:14.900",
        "00:00:14.000 -->",
        "00:14 --> x",
        "00:00:14.000 - > 00:00:14.9",
        "00:0O:14.000 --> 00:00:14.900",
        "--> 00:00:14.900",
        None,
    ],
)
def test_a_broken_timing_loses_no_cue(tmp_path, timing):
    text = "WEBVTT\n\n" + write("{n}\n{t}.000 --> {t}.900\n{who}: {text}\n", talk())
    text = text.replace("00:00:14.000 --> 00:00:14.900\n", f"{timing}\n" if timing else "")
    turns, doubts = read_anyone(save(tmp_path, "a.vtt", text))
    assert [turn[:2] for turn in turns] == talk()
    assert (turns[2][2] == 14) != bool(doubts)


def test_a_sentence_repeated_to_highlight_each_word_counts_once(tmp_path):
    cues = ["<u>Not</u> now.", "Not now.", "Not <u>now.</u>", "<u>Not</u> now.", "No.", "No."]
    text = write("{n}\n{t},000 --> {t},900\n[{who}]: {text}\n", [("T", cue) for cue in cues])
    assert read(tmp_path, text, "a.srt")[0] == [("T", "Not now. Not now. No. No.")]


def test_chat(tmp_path):
    text = (
        "@UTF8\n@Begin\n@Participants:\tTHE Therapist,\n\tPAR Jon Participant\n"
        "*THE:\twhy not ? \x151500_2000\x15\n%mor:\tadv|why\n\tneg|not\n"
        "*PAR:\t&-um <I was> [/] (be)cause of\n\tchoir@s &=laughs +...\n*PAR:\tyes .\n@End\n"
    )
    turns, _ = read_anyone(save(tmp_path, "a.cha", text))
    assert turns[0] == ("THE", "why not ?", 1.5)
    assert turns[1][:2] == ("PAR", "um I was [/] because of choir [laughs] ... yes .")


def test_rtf(tmp_path):
    text = (
        r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}}{\header Page one}"
        r"{\b I:} Wie geht\rquote s? #00:00:03-1#\par\par B: M\'fcde \u-10179?\u-8704?\par"
        r'{\field{\*\fldinst{HYPERLINK "f5://9"}}{\fldrslt #00:00:09-1#}}\par'
        r"\trowd I\cell Warum?\cell\row}"
    )
    expected = [("I", "Wie geht’s?"), ("B", "Müde 😀"), ("I", "Warum?")]
    assert read(tmp_path, text, "a.rtf") == (expected, [])


def recognised():
    """The talk as each recogniser gives it, with `0` and `1` for the speakers."""
    words = [
        (i % 2, 7 * i + j / 2, word)
        for i, text in enumerate(SAID)
        for j, word in enumerate(text.split())
    ]
    old, new = [], []
    for who, start, word in words:
        item = {"start_time": str(start), "alternatives": [{"content": word.rstrip(".,?")}]}
        mark = [{"type": "punctuation", "alternatives": [{"content": word[-1]}]}]
        old += [item, *mark * (word[-1] in ".,?")]
        new += [item | {"speaker_label": str(who)}, *mark * (word[-1] in ".,?")]
    labels = [{"speaker_label": str(w), "items": [{"start_time": str(s)}]} for w, s, _ in words]
    yield {"results": {"items": old, "speaker_labels": {"segments": labels}}}
    yield {"results": {"items": new}}
    labels = [{"channel_label": str(w), "items": [{"start_time": str(s)}]} for w, s, _ in words]
    yield {"results": {"items": old, "channel_labels": {"channels": labels}}}
    said = [
        {"speaker_label": i % 2, "start_time": 7 * i, "transcript": t} for i, t in enumerate(SAID)
    ]
    yield {"results": {"audio_segments": said}}

    def channel(*people):
        chosen = [(w, s, text) for w, s, text in words if w in people]
        said = [{"word": "x", "punctuated_word": t, "start": s, "speaker": w} for w, s, t in chosen]
        return {"alternatives": [{"transcript": "x", "words": said}]}

    yield {"results": {"channels": [channel(0, 1)]}}
    yield {"results": {"channels": [channel(0), channel(1)]}}
    said = [{"speaker": i % 2, "start": 7 * i, "transcript": t} for i, t in enumerate(SAID)]
    yield {"results": {"channels": [channel(0, 1)], "utterances": said}}
    said = [
        {"speaker": str(i % 2), "start": 7000 * i, "end": 7000 * i + 3000, "text": text}
        for i, text in enumerate(SAID)
    ]
    yield {"id": "job", "audio_duration": 42, "text": "x", "utterances": said}
    yield {"audio_duration": 42, "sentences": [piece | {"end": None} for piece in said]}
    yield said


@pytest.mark.parametrize("result", list(recognised()))
def test_recognisers(tmp_path, result):
    turns, _ = read_anyone(save(tmp_path, "a.json", json.dumps(result)))
    expected = [(str(i % 2), text, 7 * i) for i, text in enumerate(SAID)]
    assert [(who[-1], text, start) for who, text, start in turns] == expected
