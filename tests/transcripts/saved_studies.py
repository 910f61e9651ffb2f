"""One small fictional, model-written study, and a way to save it in each format."""

import csv
import html
import io
import json
import textwrap

import docx
import openpyxl

from tdt_torch.transcripts.join import join
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.transcripts.roles import RolesNeeded
from tdt_torch.transcripts.study import read_study
from tdt_torch.transcripts.tables import ROLES

TALK = {
    "007": [
        "How has your sleep been since we met?",
        "Poor. My rule is: never nap, and I don’t, but I’m still awake at 3:30 most nights.",
        "What goes through your mind then; work, or something else?",
        "None",
        'You said "nothing" last week too, and then told my colleague about the café.',
        "NA",
    ],
    "12": [
        "Tell me about the weekend.",
        "Two things: Zoë & I argued, and I drank. I told my therapist: never again, you know.",
        "null",
        "It cost £40 — money we don’t have.",
    ],
}
LABELS = {"007": ("None", "Sleep"), "12": ("Alcohol", "NA")}
EXPECTED = [
    (session, ("counselor", "patient")[i % 2], text)
    for session, texts in TALK.items()
    for i, text in enumerate(texts)
]


def spoken(transcripts):
    """(session, role, text) for each turn."""
    names, turns = transcripts.sessions["session"], transcripts.turns
    rows = zip(turns["session"], turns["role"], turns["text"], strict=True)
    return [(names[session], ROLES[role], text) for session, role, text in rows]


def labels_of(transcripts):
    return dict(zip(transcripts.sessions["session"], transcripts.sessions["labels"], strict=True))


def save(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def read_text_as(folder, name, text, **options):
    return read_transcripts(save(folder, name, text), DataOptions(**options))


def said(folder, name, text, **options):
    """(role, text) for each turn of one file."""
    return [turn[1:] for turn in spoken(read_text_as(folder, name, text, **options))]


def read_anyone(path):
    """(speaker, text, start) for each turn, whether or not the roles are known, and the doubts."""
    study = read_study(DataOptions(path=str(path)))
    joined = join(study)
    for problem in study.problems:
        if not isinstance(problem, RolesNeeded):
            raise problem
    turns = joined.transcripts.turns
    return list(zip(joined.speaker, turns["text"], turns["start"], strict=True)), joined.doubts


def delimited(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def save_workbook(path, **pages):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in pages.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    return path


def save_document(path, text):
    document = docx.Document()
    for line in text.split("\n"):
        document.add_paragraph(line)
    document.save(path)
    return path


def turns_of(texts):
    """(speaker, start, text), with the therapist first."""
    return [(("Therapist", "Client")[i % 2], 10 * i, text) for i, text in enumerate(texts)]


def table(texts, separator=","):
    return delimited([("Speaker", "Start", "Text"), *turns_of(texts)], separator)


def clock(start):
    return f"{start // 3600:02}:{start // 60 % 60:02}:{start % 60:02}"


def wrap(text, width):
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def dialogue(texts, width=1000):
    lines = (f"[{clock(start)}] {who.upper()}: {text}" for who, start, text in turns_of(texts))
    return "".join(f"{part}\n" for line in lines for part in wrap(line, max(width, 22)))


def alexander_street(texts, width=1000):
    body = (
        f"<p><b>{who.upper()}:</b> " + "\n".join(wrap(text, width)) + "</p>"
        for who, _, text in turns_of(texts)
    )
    top = ["<P>TRANSCRIPT OF AUDIO FILE:</P>", "<p>BEGIN TRANSCRIPT:</p>"]
    return "\n".join([*top, *body, "<p>END TRANSCRIPT</p>\n"])


def otter(texts, width=1000):
    body = (
        f"{who}  {start // 60}:{start % 60:02}\n" + "\n".join(wrap(text, width))
        for who, start, text in turns_of(texts)
    )
    return "\n\n".join(body) + "\n\nTranscribed by https://otter.ai\n"


def teams_text(texts, width=1000):
    title = "Weekly meeting-20260105\nJanuary 5, 2026, 10:00AM\n48m 2s\n\n"
    return title + otter(texts, width).replace("Transcribed by https://otter.ai", "")


def cues(texts, width):
    return [
        (who, start, part) for who, start, text in turns_of(texts) for part in wrap(text, width)
    ]


def subtitles(texts, width, line, mark="."):
    return "".join(
        f"{i}\n{clock(start)}{mark}000 --> {clock(start + 9)}{mark}500\n"
        f"{line.format(who, html.escape(text, quote=False))}\n\n"
        for i, (who, start, text) in enumerate(cues(texts, width), 1)
    )


def zoom(texts, width=40):
    return "WEBVTT\n\n" + subtitles(texts, width, "{}: {}")


def teams(texts, width=40):
    return "WEBVTT\n\n" + subtitles(texts, width, "<v {}>{}</v>").replace("\n00:00:", "\n0:0:")


def srt(texts, width=40):
    return subtitles(texts, width, "[{}]: {}", ",")


def whisperx(texts, width=40):
    segments = [{"start": s, "text": f" {text}", "speaker": w} for w, s, text in cues(texts, width)]
    return json.dumps({"segments": segments}, ensure_ascii=False, indent=1)


def json_lines(texts):
    records = ({"speaker": w, "start": s, "text": text} for w, s, text in turns_of(texts))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def chat(texts):
    roles = {"Therapist": "assistant", "Client": "user"}
    messages = [{"role": roles[who], "content": text} for who, _, text in turns_of(texts)]
    system = {"role": "system", "content": "Be kind."}
    return json.dumps({"messages": [system, *messages]}, ensure_ascii=False) + "\n"


FORMATS = {
    "comma.csv": table,
    "semicolon.csv": lambda texts: table(texts, ";"),
    "tab.csv": lambda texts: table(texts, "\t"),
    "tab.tsv": lambda texts: table(texts, "\t"),
    "excel.txt": lambda texts: table(texts, "\t"),
    "turns.jsonl": json_lines,
    "chat.jsonl": chat,
    "dialogue.txt": dialogue,
    "alexander.txt": alexander_street,
    "otter.txt": otter,
    "teams.txt": teams_text,
    "zoom.vtt": zoom,
    "teams.vtt": teams,
    "whisperx.srt": srt,
    "whisperx.json": whisperx,
}
WRAPPING = list(FORMATS)[7:]


def save_study(folder, form, change=str, encoding="utf-8", **layout):
    """A file a session, and a labels table in which Excel has made 007 a 7."""
    folder.mkdir(exist_ok=True)
    for session, texts in TALK.items():
        text = change(FORMATS[form](texts, **layout))
        (folder / f"{session}.{form.partition('.')[2]}").write_bytes(text.encode(encoding))
    rows = [("Session", "Labels"), *((int(s), "; ".join(x)) for s, x in LABELS.items())]
    (folder / "labels.csv").write_bytes(delimited(rows).encode(encoding))
    return folder
