"""Couples and families, speakers' numbers, and files that were put together wrongly."""

import json

import pytest
from saved_studies import TALK, delimited, labels_of, read_text_as, save

from tdt_torch.errors import InputError
from tdt_torch.transcripts.check import check, summary
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.transcripts.roles import RolesNeeded

SPEECH = [text for texts in TALK.values() for text in texts]


def cast(folder, *sessions, roles=""):
    """Each session's turns as `P1 C1 O1`: the role's initial and the speaker's number."""
    rows = [(i, name, "x") for i, names in enumerate(sessions) for name in names.split(",")]
    save(folder, "roles.csv", f"speaker,role\n{roles}")
    save(folder, "a.csv", delimited([("session", "speaker", "text"), *rows]))
    turns = read_transcripts(folder).turns
    short = turns["role"].map("PCO".__getitem__) + turns["speaker"].astype(str)
    return short.groupby(turns["session"]).agg(" ".join).tolist()


def checked(path):
    return check(DataOptions(path=str(path)), LabelOptions())


@pytest.mark.parametrize(
    ("speakers", "roles", "expected"),
    [
        ("T,Wife,Husband,WIFE", "", "C1 P1 P2 P1"),
        ("T,Mother,Client,Mom,Dad", "", "C1 O1 P1 O1 O2"),
        ("T,C,Mother", "", "C1 P1 O1"),
        ("T,Mother,Son,Interpreter,Unknown", "", "C1 P1 P2 O1 O2"),
        ("T,Partner B,Partner A", "", "C1 P2 P1"),
        ("T,Tom,Mother", "Tom,patient", "C1 P1 O1"),
        ("Tom,Mother", "Tom,counselor", "C1 P1"),
        ("T,Wife,Husband", "Wife,other", "C1 O1 P1"),
        ("T,Ann,Bo", "Ann,wife\nBo,husband", "C1 P1 P2"),
        ("Client 2,Client 1,Client 2 (crying)", "", "P2 P1 P2"),
        ("Therapist (laughing),THERPIST,T,Therapist,C,Client", "C,patient", "C1 C1 C1 C1 P1 P1"),
        ("Client (Ann),Client (Bo),T", "", "P1 P2 C1"),
    ],
)
def test_roles_and_numbers(tmp_path, speakers, roles, expected):
    assert cast(tmp_path, speakers, roles=roles) == [expected]


def test_a_person_keeps_one_number(tmp_path):
    sessions = ["Wife,Husband", "Husband,Wife", "Husband", "Wife", "Client 17", "Client,Wife"]
    assert cast(tmp_path, *sessions) == ["P1 P2", "P2 P1", "P2", "P1", "P1", "P1 O1"]
    assert "or the like (4)\n  0\n  1\n  2\n  3\n" in checked(tmp_path).text


def test_names_beside_a_role_column_stay_apart_and_the_roles_table_wins(tmp_path):
    text = "speaker,role,text\nAnn,client,x\nBo,client,y\nCy,client,z\n"
    roles = save(tmp_path, "r.csv", "speaker,role\nCy,other\n")
    turns = read_text_as(tmp_path, "a.csv", text, roles=str(roles)).turns
    assert turns[["role", "speaker"]].to_numpy().tolist() == [[0, 1], [0, 2], [2, 1]]


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "rows",
    [
        [(text, ("T", "P")[i % 2]) for i, text in enumerate(SPEECH)],
        [(f"secret {word}", ("Ann", "Bo")[i % 2]) for i, word in enumerate("klmnopq")],
        [("Ann", "x"), ("Bo", "y"), ("Ann", "z"), ("secret", "Ann")],
        [("T", "x"), ("secret", "Client")],
        [("T", "x"), ("and it is a secret", ""), ("P", "y")],
        [("T", "x"), ("Our secret.", ""), ("P", "y")],
    ],
)
def test_speech_in_the_speaker_column_is_never_quoted(tmp_path, rows, ending):
    records = "\n".join(json.dumps({"speaker": who, "text": text}) for who, text in rows)
    table = delimited([("speaker", "text"), *rows])
    path = save(tmp_path, f"a.{ending}", table if ending == "csv" else records)
    with pytest.raises(InputError, match="the speaker looks like speech") as error:
        read_transcripts(path)
    assert not isinstance(error.value, RolesNeeded)
    findings = checked(path)
    assert findings.roles_needed is None
    assert "secret" not in findings.text and "mind" not in findings.text


def sessions_table(*ids):
    rows = [(name, "TP"[i % 2], text) for name in ids for i, text in enumerate(SPEECH)]
    return delimited([("session", "speaker", "text"), *rows])


def test_a_session_pasted_under_its_own_id_counts_once(tmp_path):
    assert read_text_as(tmp_path, "a.csv", sessions_table("a", "a")).turns["turn"].max() == 10
    text = checked(tmp_path).text
    assert "session a is there twice" in text and "No problems" not in text


def test_a_session_pasted_under_another_id_is_pointed_out(tmp_path):
    edited = sessions_table("a", "b").replace("weekend", "week", 1)
    assert "pasted twice" in summary(read_text_as(tmp_path, "a.csv", edited))
    text = checked(tmp_path).text
    assert "session b repeats session a" in text and "No problems" not in text


def test_unreadable_start_times_are_pointed_out(tmp_path):
    path = save(tmp_path, "a.csv", "speaker,start,text\nT,0:05,x\nP,soon,y\nT,,z\n")
    text = checked(path).text
    assert "row 3: start times that could not be read: 1" in text and "No problems" not in text


@pytest.mark.parametrize("name", ["topic", "Label"])
def test_a_topic_for_each_turn_is_not_taken_for_labels(tmp_path, name):
    text = f"session,speaker,text,{name}\na,T,x,Sleep\na,P,y,\na,P,y,sleep\na,T,z,Work\n"
    with pytest.raises(InputError, match=rf"row 5: .*gold_column={name}.*labels_column={name}"):
        read_text_as(tmp_path, "a.csv", text)
    as_labels = read_text_as(tmp_path, "a.csv", text, labels_column=name)
    assert labels_of(as_labels) == {"a": ("Sleep", "Work")}
    as_gold = read_text_as(tmp_path, "a.csv", text, gold_column=name)
    assert labels_of(as_gold) == {"a": ()} and as_gold.turns["gold"][3] == "Work"


def test_a_labels_column_that_varies_is_kept_and_pointed_out(tmp_path):
    text = "session,speaker,text,labels\na,T,x,Sleep\na,P,y,Work\n"
    assert labels_of(read_text_as(tmp_path, "a.csv", text)) == {"a": ("Sleep", "Work")}
    assert "row 3: rows whose labels differ" in checked(tmp_path).text


def test_labels_that_always_come_together(tmp_path):
    save(tmp_path, "a.csv", "session,speaker,text,labels\na,T,x,A;B;C\nb,T,x,B;A\nc,T,x,C\n")
    assert "tell them apart (1)\n  A + B\n" in checked(tmp_path).text
