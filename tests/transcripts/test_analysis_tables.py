"""Codebooks, tables of topic names and coding sheets: found when named, else passed over."""

import csv

import pytest
from saved_studies import labels_of, save, save_workbook

from tdt_torch.errors import InputError
from tdt_torch.transcripts.codebook import read_codebook
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.transcripts.sheets import read_sheet

CODEBOOKS = {
    "label,description\nSleep,bad nights\nWork,\n": "bad nights",
    "Themes\n\nTHEME,Definition\nSleep,bad nights\nWork,\n": "bad nights",
    "code,name,description\n1,Sleep,bad nights\n2,Work,\n": "bad nights",
    "id,label,description\n1,Sleep,bad nights\n2,Work,\n": "bad nights",
    "theme,what counts\nSleep,bad nights\nWork,\n": "bad nights",
    "Code\nSleep\nWork\n": "",
    "Themes\n\nname\nSleep\nWork\n": "",
    "Sleep\nWork\n": "",
}
CODED = "excerpt,session,turn,role,text,code,code 2\n1,a,1,counselor,Hello.,Sleep,Work\n"


def saved(folder, name, text):
    if name.endswith(".xlsx"):
        return save_workbook(folder / name, page=csv.reader(text.splitlines()))
    return save(folder, name, text.replace(",", "\t") if name.endswith(".txt") else text)


def study_beside(folder):
    save(folder, "a.txt", "T: Hello.\nP: Hi.\n")
    transcripts = read_transcripts(folder)
    assert labels_of(transcripts) == {"a": ()} and transcripts.metadata.empty
    return transcripts.left_out


@pytest.mark.parametrize("name", ["codebook.csv", "themes.xlsx", "themes.txt"])
@pytest.mark.parametrize("text", CODEBOOKS)
def test_codebooks(tmp_path, name, text):
    sheet = read_sheet(saved(tmp_path, name, text), DataOptions(), "codebook", "")
    assert sheet.cells("label").tolist() == ["Sleep", "Work"]
    assert sheet.cells("description").tolist() == [CODEBOOKS[text], ""]
    assert study_beside(tmp_path) == {"codebooks, topic names and coding sheets": 1}


@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
@pytest.mark.parametrize(
    ("kind", "text", "column", "cell"),
    [
        ("codebook", "name,description\nSleep,bad nights\n", "label", "Sleep"),
        ("codebook", "theme\nSleep\n", "label", "Sleep"),
        ("names", "My names\nTopic,Name\nTopic 1,Sleep\n", "name", "Sleep"),
        ("coded", CODED, "turn", "1"),
    ],
)
def test_tables_under_any_name(tmp_path, name, kind, text, column, cell):
    sheet = read_sheet(saved(tmp_path, name, text), DataOptions(), kind, "")
    assert sheet.cells(column).tolist() == [cell]
    assert study_beside(tmp_path) == {"codebooks, topic names and coding sheets": 1}


@pytest.mark.parametrize("kind", ["codebook", "names", "coded"])
def test_transcripts_are_none_of_them(tmp_path, kind):
    path = save(tmp_path, "a.csv", "session,name,text,topic\na,T,Hello.,Sleep\n")
    with pytest.raises(InputError, match="needs a header row"):
        read_sheet(path, DataOptions(), kind, "")


def test_turns_with_a_code_and_labels_by_name_are_still_input(tmp_path):
    save(tmp_path, "a.csv", "session,turn,role,text,code\na,1,T,Hello.,ask\n")
    save(tmp_path, "topics.csv", "name,topic\na,Sleep\n")
    assert labels_of(read_transcripts(tmp_path)) == {"a": ("Sleep",)}


def test_a_codebook_pasted_from_a_chat_has_no_fence_or_rule_for_a_theme(tmp_path):
    text = "```\n| label | description |\n|---|---|\n| Sleep | nights |\n```\n"
    (tmp_path / "book.csv").write_text(text)
    assert read_codebook(str(tmp_path / "book.csv")).descriptions == {"Sleep": "nights"}
