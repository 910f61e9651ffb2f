"""One study gives the same turns in every format, however it was saved."""

import gzip

import docx
import pandas as pd
import pytest
import saved_studies as saved
from saved_studies import EXPECTED, FORMATS, LABELS, TALK, labels_of, save_study, spoken

from tdt_torch.transcripts.read import read_transcripts

SAVED_AS = {
    "clean": {},
    "bom": {"encoding": "utf-8-sig"},
    "utf-16": {"encoding": "utf-16"},
    "windows-1252": {"encoding": "cp1252"},
    "crlf": {"change": lambda text: text.replace("\n", "\r\n")},
    "cr": {"change": lambda text: text.replace("\n", "\r")},
    "empty lines": {"change": lambda text: "\n" + text.replace("\n", "\n\n")},
    "stray spaces": {"change": lambda text: " " + text.replace("\n", "  \n ")},
}


def assert_is_the_study(path):
    transcripts = read_transcripts(path)
    assert spoken(transcripts) == EXPECTED
    assert labels_of(transcripts) == LABELS
    return transcripts


@pytest.mark.parametrize("how", SAVED_AS)
@pytest.mark.parametrize("form", FORMATS)
def test_same_turns_and_labels(tmp_path, form, how):
    assert_is_the_study(save_study(tmp_path, form, **SAVED_AS[how]))


@pytest.mark.parametrize("form", [form for form in FORMATS if "json" not in form])
def test_a_title_is_left_out(tmp_path, form):
    def add_title(text):
        return f"Sleep study, wave 2\n\n{text}"

    assert_is_the_study(save_study(tmp_path, form, add_title))


@pytest.mark.parametrize("form", saved.WRAPPING)
def test_lines_wrapped_at_any_width(tmp_path, form):
    for width in range(12, 80, 3):
        assert_is_the_study(save_study(tmp_path, form, width=width))


@pytest.mark.parametrize("form", sorted(FORMATS.keys() - {"chat.jsonl", "alexander.txt"}))
def test_start_times_are_kept(tmp_path, form):
    turns = read_transcripts(save_study(tmp_path, form)).turns
    assert turns["start"].tolist() == [0, 10, 20, 30, 40, 50, 0, 10, 20, 30]


@pytest.mark.parametrize("write", [saved.dialogue, saved.otter, saved.teams_text])
def test_word_documents(tmp_path, write):
    for session, texts in TALK.items():
        saved.save_document(tmp_path / f"{session}.DOCX", write(texts))
    rows = [["My labels"], [], ["session", "labels"], [7, "Sleep;None"], [12.0, "NA; Alcohol"]]
    saved.save_workbook(tmp_path / "labels.xlsx", labels=rows)
    assert_is_the_study(tmp_path)


@pytest.mark.parametrize("header", [[], [("Speaker", "Text")]])
def test_a_table_in_word(tmp_path, header):
    document = docx.Document()
    document.add_paragraph("Transcript of the first meeting")
    table = document.add_table(0, 2)
    for row in [*header, *((who, text) for who, _, text in saved.turns_of(TALK["007"]))]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(tmp_path / "007.docx")
    assert spoken(read_transcripts(tmp_path)) == EXPECTED[:6]


def test_tracked_changes_in_word_are_read_as_accepted(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Client: I slept ")
    for tag, text in [("w:del", "well"), ("w:ins", "badly")]:
        change = docx.oxml.OxmlElement(tag)
        change.append(paragraph.add_run(text)._r)
        paragraph._p.append(change)
    document.save(tmp_path / "a.docx")
    assert spoken(read_transcripts(tmp_path)) == [("a", "patient", "I slept badly")]


def test_one_table_as_workbook_gzip_and_dataframe(tmp_path):
    rows = [("session", "speaker", "text", "labels")]
    rows += [(*turn, ";".join(LABELS[turn[0]])) for turn in EXPECTED]
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(saved.delimited(rows).encode()))
    saved.save_workbook(tmp_path / "a.xlsx", notes=[["Read me"]], talk=[["Title"], [], *rows])
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    frame["labels"] = frame["labels"].str.split(";")
    for source in (tmp_path / "a.csv.gz", str(tmp_path / "a.xlsx"), frame):
        assert not assert_is_the_study(source).sessions["from_file"].any()


def test_a_workbook_with_a_sheet_for_each_session(tmp_path):
    pages = {s: [("speaker", "time", "text"), *saved.turns_of(texts)] for s, texts in TALK.items()}
    labels = [("session", "labels"), *((int(s), ";".join(x)) for s, x in LABELS.items())]
    transcripts = read_transcripts(saved.save_workbook(tmp_path / "b.xlsx", **pages, key=labels))
    assert [turn[1:] for turn in spoken(transcripts)] == [turn[1:] for turn in EXPECTED]
    assert list(labels_of(transcripts).values()) == list(LABELS.values())


def test_formats_mix_in_one_folder(tmp_path):
    save_study(tmp_path, "zoom.vtt")
    (tmp_path / "12.vtt").unlink()
    saved.save_document(tmp_path / "12.docx", saved.dialogue(TALK["12"]))
    assert assert_is_the_study(tmp_path).sessions["from_file"].all()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["é", "’", "Ça va… “très” bien ½ ©®™ §§§ ±±±", "naïve " * 3000])
def test_short_and_odd_text_is_decoded_rightly(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(f"T: {text}".encode(encoding))
    assert read_transcripts(tmp_path).turns["text"][0] == text.strip()


def test_untidy_utf_8_is_not_taken_for_windows_1252(tmp_path):
    text = "Acting\u200b out woulüd be what…"
    assert saved.said(tmp_path, "a.txt", f"T: {text}") == [("counselor", text)]
