import os
import pickle
import stat

import pandas as pd
import pytest
from saved_studies import labels_of, read_text_as, said, save, spoken

from tdt_torch.csv_files import csv_text, from_spreadsheet_text, spreadsheet_text
from tdt_torch.errors import InputError
from tdt_torch.transcripts.check import check, summary
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.read import input_files, read_transcripts
from tdt_torch.transcripts.roles import RolesNeeded, write_roles_request

TALK = "T: Hello.\nP: Hi.\n"


def request(path, **options):
    with pytest.raises(RolesNeeded) as error:
        read_transcripts(path, DataOptions(**options))
    return error.value


def fill_in(path, roles):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table.loc[: len(roles) - 1, "role"] = roles
    table.to_csv(path, index=False)


@pytest.mark.parametrize(
    ("speakers", "roles"),
    [
        ("Counsellor,CLIENT 2,Mother", "counselor,patient,other"),
        ("T,C", "counselor,patient"),
        ("C,Patient", "counselor,patient"),
        ("Therapist (Ann),pt.", "counselor,patient"),
    ],
)
def test_usual_names_map_themselves(tmp_path, speakers, roles):
    text = "speaker,text\n" + "".join(f"{name},x\n" for name in speakers.split(","))
    assert [role for role, _ in said(tmp_path, "a.csv", text)] == roles.split(",")


@pytest.mark.parametrize(
    "pair", ["T,Speaker 1", "T,Clint", "T,Patience", "T,Ellie", "P,C", "Client,Dr. Lee"]
)
def test_roles_are_never_guessed(tmp_path, pair):
    sure, unsure = pair.split(",")
    error = request(save(tmp_path, "a.csv", f"speaker,text\n{sure},x\n{unsure},y\n"))
    assert error.table["speaker"].tolist() == [unsure]


def test_the_request_gives_evidence_and_no_speech(tmp_path):
    for name in ("a", "b"):
        save(tmp_path, f"{name}.txt", "Ann Lee: Secret?\nSpeaker 1: A secret, yes.\n")
    error = pickle.loads(pickle.dumps(request(tmp_path)))
    assert error.table.to_numpy().tolist() == [
        ["", "Ann Lee", "", 2, 0.25, 1.0, 2, 2, "a; b"],
        ["a", "Speaker 1", "", 1, 0.75, 0.0, 0, 1, "a"],
        ["b", "Speaker 1", "", 1, 0.75, 0.0, 0, 1, "b"],
    ]
    assert "Ann" not in str(error)


def test_a_request_in_the_data_folder_is_filled_in_step_by_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(
        tmp_path, "talk.csv", "session,speaker,text\n007,Speaker 1,a\n007,=1+1,b\n-8,Speaker 1,c\n"
    )
    first = write_roles_request(request(tmp_path))
    assert os.name == "nt" or stat.S_IMODE(first.stat().st_mode) == 0o600
    assert "'=1+1" in first.read_text() and "'-8" in first.read_text()
    assert write_roles_request(request(tmp_path)) == first

    fill_in(first, ["Therapist", "patient"])
    first.write_text(first.read_text().replace("007", "7"))
    half_done = first.read_bytes()
    second = write_roles_request(request(tmp_path, roles=str(first)))
    assert second != first and first.read_bytes() == half_done

    fill_in(second, ["patient"])
    for options in (DataOptions(), DataOptions(roles=str(second))):
        transcripts = read_transcripts(tmp_path, options)
        assert [role for _, role, _ in spoken(transcripts)] == ["counselor", "patient", "patient"]
        assert "=1+1" in transcripts.speaker_names


def test_a_sessions_own_row_beats_the_row_for_all_and_the_usual_name(tmp_path):
    save(tmp_path, "a.txt", "Friend: x\nAnn: y\n")
    save(tmp_path, "b.txt", "Friend: x\nAnn: y\n")
    rows = "session,speaker,role\n,ann,counselor\nb,Ann,other\nb,Friend,patient\n"
    save(tmp_path, "who.csv", rows)
    roles = [role for _, role, _ in spoken(read_transcripts(tmp_path))]
    assert roles == ["other", "counselor", "patient", "other"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("Ann,boss", "row 2: the role must be"), ("Ann,T\nann,P", "row 3: gives a speaker a second")],
)
def test_a_wrong_roles_table(tmp_path, rows, message):
    roles = save(tmp_path, "r.csv", f"speaker,role\n{rows}\n")
    with pytest.raises(InputError, match=message) as error:
        read_text_as(tmp_path, "a.txt", TALK, roles=str(roles))
    assert "Ann" not in str(error.value).removeprefix(str(roles))


def test_formulas_stay_text_and_come_back():
    risky = ["=1+1", "+x", "-x", "@x", " =1", "\tx", "'=1"]
    assert [spreadsheet_text(text) for text in risky] == [f"'{text}" for text in risky]
    for text in [*risky, "'tis", "a=b", ""]:
        assert from_spreadsheet_text(spreadsheet_text(text)) == text
    table = pd.DataFrame({"mixed": ["=a", "b", -1], "kind": pd.Categorical(["=a", "b", "b"])})
    assert "".join(csv_text(table)) == "mixed,kind\n'=a,'=a\nb,b\n-1,b\n"


def test_clutter_is_passed_over_and_counted(tmp_path):
    folder = tmp_path / "My study (2026)"
    wanted = [save(folder, name, TALK) for name in ("s2.txt", "s10.txt")]
    wanted.insert(0, save(folder, "labels.csv", "session,labels\nS2.docx,Sleep\n"))
    for name in [".DS_Store", "~$s2.docx", "s2.m4a", "s2.doc", "README.txt", ".git/a.txt"]:
        save(folder, name, "clutter")
    for name in ["runs/1/metrics.json", "runs/1/turns.csv"]:
        save(folder, name, "clutter")
    transcripts = read_transcripts(folder)
    assert list(labels_of(transcripts).items()) == [("s2", ("Sleep",)), ("s10", ())]
    assert sum(transcripts.left_out.values()) == 8
    roles = save(tmp_path, "roles.csv", "speaker,role\n")
    assert input_files(DataOptions(path=str(folder), roles=str(roles))) == [*wanted, roles]


def test_files_of_one_name_in_two_folders_are_two_sessions(tmp_path):
    for folder in ("ann", "bo"):
        save(tmp_path, f"{folder}/talk.txt", TALK)
    save(tmp_path, "labels.csv", "file,label 1,label 2\nann\\talk.txt,a,b\n")
    assert labels_of(read_transcripts(tmp_path)) == {"ann/talk": ("a", "b"), "bo/talk": ()}


def test_exact_ids_win_over_excels(tmp_path):
    for name in ("7", "007"):
        save(tmp_path, f"{name}.txt", TALK)
    save(tmp_path, "labels.csv", "session,labels\n7,a\n007,b\n007,c\n")
    assert labels_of(read_transcripts(tmp_path)) == {"7": ("a",), "007": ("b", "c")}


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"07.srt": "1\n00:00:01,000 --> 00:00:02,000\nT: x"}, "has the same session as"),
        ({"x.csv": "session,labels\n7,a", "y.csv": "session,labels\n7,b"}, "each hold labels"),
        ({"x.csv": "session,labels\nother,a"}, "none of its sessions has a transcript"),
        ({"x.csv": "session,labels\n7,a", "007.txt": TALK}, "fits several sessions"),
        ({"x.csv": "session,labels\n7,a\n8,b", "8.pdf": "x"}, r"8\.pdf: has labels"),
        ({"x.csv": "session,labels\n7,a\n,b"}, "row 3: has labels and no session"),
    ],
)
def test_what_is_ambiguous_in_a_folder_stops_the_run(tmp_path, extra, message):
    for name, text in {"07.txt": TALK, **extra}.items():
        save(tmp_path, name, text)
    with pytest.raises(InputError, match=message):
        read_transcripts(tmp_path)


def test_data_labels_replaces_a_table_in_the_folder(tmp_path):
    save(tmp_path, "a.txt", TALK)
    save(tmp_path, "old.csv", "session,labels\na,old\n")
    new = save(tmp_path, "new.csv", "session,labels\na,new\n")
    assert labels_of(read_transcripts(tmp_path, DataOptions(labels=str(new)))) == {"a": ("new",)}


def test_check_lists_everything_at_once(tmp_path):
    save(tmp_path, "ann.txt", f"A title\n{TALK}")
    save(tmp_path, "alone.txt", "P: Hi.\n")
    save(tmp_path, "named.txt", "T: Secret?\nBo Ek: Secret.\n")
    save(tmp_path, "labels.csv", "session,labels\nann,Sleep\ngone,Work\n")
    for name in ("broken.docx", "broken.json", "tape.mp3"):
        save(tmp_path, name, "secret")
    findings = check(DataOptions(path=str(tmp_path)), LabelOptions(merge=str(tmp_path / "no.csv")))
    assert not findings.ok and findings.roles_needed is not None
    assert len(findings.problems) == 4
    for line in [
        "Files read (3)",
        "tape.mp3: files of other kinds",
        "title lines: 1, in ann.txt",
        "Sessions: 3. Turns: 5",
        "Bo Ek: ROLE NEEDED",
        "no counselor (1)\n  alone",
        "Sessions with no labels (2)\n  alone\n  named",
        "no transcript (1)\n  gone",
        "under 3% (1)\n  Sleep: 1",
        "broken.docx: is damaged",
        "broken.json, line 1",
    ]:
        assert line in findings.text
    assert "secret" not in findings.text.lower()


def test_check_on_a_good_and_a_missing_path(tmp_path):
    assert check(DataOptions(), LabelOptions()).ok
    assert "no such file" in check(DataOptions(path=str(tmp_path / "x")), LabelOptions()).text
    assert "holds no transcript" in check(DataOptions(path=str(tmp_path)), LabelOptions()).text


def test_the_summary_names_nobody(tmp_path):
    save(tmp_path, "Ann Lee.txt", "Title\nAnn Lee: Hi.\n")
    save(tmp_path, "roles.csv", "speaker,role\nAnn Lee,patient\n")
    assert summary(read_transcripts(tmp_path)) == (
        "Sessions: 1. Turns: 1 (1 patient). Labels: 0.\n"
        "No session has a label.\n"
        "Sessions that lack a patient or a counselor: 1.\n"
        "Left out: tables of labels, roles or merges: 1; title lines: 1."
    )
