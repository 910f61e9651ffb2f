"""What a run shows, and what it must not."""

import re

import numpy as np
import pandas as pd

import tdt_torch as tdt
from tdt_torch.csv_files import write_csv
from tests.commands.test_runs import SAMPLE
from tests.conftest import rows, run
from tests.text.planting import CAPITALS, planted


def shareable(folder):
    """The text of each file outside model/, less the pictures, whose bytes can spell any word."""
    texts = {}
    for file in folder.rglob("*"):
        if file.is_file() and file.parent.name != "model" and file.suffix not in (".png", ".pdf"):
            content = re.sub(rb"(?s)\x89PNG.*?IEND|[A-Za-z0-9+/]{200,}", b" ", file.read_bytes())
            texts[file.name] = content.decode(errors="ignore")
    return texts


def test_a_run_names_nobody_and_quotes_nothing(tmp_path, capsys):
    study, table = tmp_path / "Quillfeather study", pd.read_csv(SAMPLE)
    study.mkdir()
    speakers = {"patient": "Ottoline Vexley", "counselor": "Dr Marrowgate"}
    for session, turns in table.groupby("session"):
        texts = (
            turns["text"].str.replace(r"\b(boss|son)\b", "Thaddeus", regex=True)
            + " And Ottoline, Grace."
        )
        lines = turns["speaker"].map(speakers) + ": " + texts
        (study / f"Pendlebury {session}.txt").write_text("\n".join(lines), "utf-8")
    labels = table.groupby("session")[["labels"]].first().rename("Pendlebury {}".format)
    labels.assign(therapist=["Marrowgate, A.", "nobody"] * 10).to_csv(study / "labels.csv")
    (study / "roles.csv").write_text(
        "speaker,role\n" + "".join(f"{n},{r}\n" for r, n in speakers.items())
    )

    folder = run(
        "train", tmp_path / "run", study, f"data.roles={study}/roles.csv", "compare_by=therapist"
    )
    assert {"thaddeus", "ottoline", "grace"} < set(tdt.load_model(folder).vocabulary.words)
    shown = shareable(folder) | {"log": "".join(capsys.readouterr())}
    for name, content in shown.items():
        assert not re.search(
            r"thaddeus|ottoline|vexley|marrowgate|quillfeather|\bgrace\b", content, re.I
        ), name
        assert "cart of groceries" not in content, name
        assert name.endswith(".csv") or "Pendlebury" not in content, name
    first = rows(folder / "sessions.csv")[0]
    assert (first["session"], first["session_number"], first["therapist"]) == (
        "Pendlebury s01",
        "1",
        "therapist 1",
    )


def test_no_planted_name_or_identifier_leaves_the_model(tmp_path, capsys):
    table, secrets = planted(seed=0)
    session = pd.factorize(table["session"])[0]
    styles = list(CAPITALS.values())
    table["text"] = [
        styles[n % len(styles)](x) for n, x in zip(session, table["text"], strict=True)
    ]
    table["session"] = [f"{n + 1:02}.03.1984" if n % 2 else f"077009001{n:02}" for n in session]
    table["therapist"] = np.array(["Okonjo", "Baker"])[session % 2]
    table["client_name"] = np.array(["Ngaire", "Tuiasosopo", "Lark"])[session % 3]
    table["notes"] = "She said that the lodger scares her"
    table["contact"] = [f"0161 496 01{n:02}" for n in session]
    table.to_csv(tmp_path / "talk.csv", index=False)

    settings = "compare_by=therapist", "output.top_words=2000"
    folder = run("train", tmp_path / "run", tmp_path / "talk.csv", *settings)
    assert secrets < set(tdt.load_model(folder).vocabulary.words)
    secrets |= {"okonjo", "baker", "ngaire", "tuiasosopo", "lodger"}
    shown = shareable(folder) | {"log": "".join(capsys.readouterr())}
    for name, content in shown.items():
        assert not secrets & set(re.findall(r"\w+", content.lower())), name
        assert "0161 496" not in content, name
        assert name.endswith(".csv") or not re.search(r"03\.1984|077009001", content), name
    assert "sleep" in {row["word"] for row in rows(folder / "topics.csv")}
    for name in ("log", "report.html"):
        for columns in ("column notes", "column contact", "columns therapist, client_name"):
            assert columns in shown[name]


def test_hostile_names_stay_text(hostile_run):
    for file in hostile_run.glob("*.csv"):
        cells = [cell for row in rows(file) for cell in (*row, *row.values())]
        assert not [cell for cell in cells if re.match(r"[=+@]|-[^\d.]", cell)], file.name
    assert "'=1+1" in {row["label"] for row in rows(hostile_run / "turns.csv")}
    page = (hostile_run / "report.html").read_text("utf-8")
    assert page.count("<script") == page.count("</script") == 3
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page
    assert {file.name for file in hostile_run.parent.iterdir()} == {"talk.csv", "run"}


def test_the_csv_writer_agrees_with_pandas(tmp_path):
    table = pd.DataFrame(
        {
            "text, quoted": ['say "no"', "a,b\nc", "", "é\r"],
            "kind": pd.Categorical(["x", None, "y", "x"]),
            "number": [1e-12, float("nan"), -2.5, 3.0],
            "count": [1, 2, 2, 10**12],
            "flag": [True, False, True, True],
        }
    )
    write_csv(table, tmp_path / "ours.csv")
    table.to_csv(tmp_path / "theirs.csv", index=False, lineterminator="\r\n")
    assert pd.read_csv(tmp_path / "ours.csv").equals(pd.read_csv(tmp_path / "theirs.csv"))
