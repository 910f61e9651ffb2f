"""Other languages' words and encodings, a spreadsheet's oddities, and the rows of a request."""

import re
import zipfile

import pytest
from saved_studies import labels_of, read_anyone, said, save, save_workbook, spoken

from tdt_torch.errors import InputError
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.transcripts.roles import RolesNeeded

# Each has the columns, the counselor, the patient, a question, an answer and a usual encoding.
LANGUAGES = [
    "Sitzung,Sprecher,Äußerung,Themen|Therapeutin|Klient|Wie geht’s?|Müde, äußerst.|cp1252",
    "Sitzung Nr.,Redner,Transkription,Thema|Berater*in|Die Patientin|Und?|Müde.|cp1252",
    "会话编号,角色,对话内容,话题|心理医生|来访者A|你睡得好吗？|我跟他说：不好。|gbk",
    "Sessie,Spreker,Tekst,Onderwerpen|Therapeut|Cliënt|Hoe gaat het?|Eén nacht.|cp1252",
    "Sesion,Hablante,Texto,Temas|PSICOLOGA|Paciente|¿Qué tal?|¡Él soñó!|cp1252",
    "Séance,Locuteur,Énoncé,Thèmes|Thérapeute\xa0|Patiente|Ça va ?|L’été, «créée».|cp1252",
    "Seduta,Parlante,Testo,Temi|Terapeuta|Paziente|Com’è?|Così così.|cp1252",
    "Sessão,Falante,Fala,Rótulos|Psicólogo|Cliente|E a ação?|Não há ações.|cp1252",
    "会话,说话人,内容,标签|咨询师|来访者|你睡得好吗？|我跟他说：不好。|gbk",
    "會談,說話人,內容,標籤|諮商師|個案|你睡得好嗎？|我跟他說：不好。|big5",
    "セッション,話者,発話,ラベル|セラピスト|クライエント|眠れましたか？|理由は：仕事です。|shift_jis",
]


@pytest.mark.parametrize("language", LANGUAGES, ids=range(len(LANGUAGES)))
def test_roles_columns_and_encodings(tmp_path, language):
    columns, counselor, patient, question, answer, usual = language.split("|")
    colon = ": " if usual == "cp1252" else "："
    files = {
        "s.csv": f'{columns}\ns,{counselor},{question},x\ns,{patient},"{answer}",x\n',
        "s.txt": f"{counselor}{colon}{question}\n{patient}{colon}\n{answer}\n",
    }
    for encoding in ("utf-8", "utf-16", usual):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode(encoding))
            transcripts = read_transcripts(tmp_path / name)
            assert spoken(transcripts) == [("s", "counselor", question), ("s", "patient", answer)]
            assert labels_of(transcripts) == {"s": ("x",) * name.endswith("csv")}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Как вы спали?", "cp1251"), ("잘 주무셨어요?", "cp949"), ("睡眠障碍", "gbk")],
)
def test_an_encoding_that_the_text_does_not_bear_out_is_refused(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(f"T: {text}".encode(encoding))
    with pytest.raises(InputError, match="Save it again as UTF-8"):
        read_transcripts(tmp_path)


def test_names_and_lines_in_a_script_with_no_case_or_spaces(tmp_path):
    text = "王芳：你睡得\n好吗？\n李明：不好。\n护士：请问有人吗？\n王芳：有。\n李明：嗯。\n"
    turns, _ = read_anyone(save(tmp_path, "a.txt", text))
    assert [who for who, *_ in turns] == ["王芳", "李明", "护士", "王芳", "李明"]
    assert turns[0][1] == "你睡得好吗？"


@pytest.mark.parametrize(
    ("speakers", "rows"),
    [
        ("D,P", [("", "D")]),
        ("I,B", [("", "I"), ("", "B")]),
        ("Ann,Ann (laughing),T", [("", "Ann")]),
        ("T,Speaker 2", [("", "Speaker 2")]),
        ("P,Cliente", [("", "P")]),
        ("A,B", [(session, who) for session in "012" for who in "AB"]),
        ("p1,p2", [(session, who) for session in "012" for who in ("p1", "p2")]),
        ("話者1,Sprecher 2", [(s, who) for s in "012" for who in ("話者1", "Sprecher 2")]),
    ],
)
def test_only_a_programs_labels_need_a_row_for_each_session(tmp_path, speakers, rows):
    for session in range(3):
        save(tmp_path, f"{session}.txt", "".join(f"{w}: Hi.\n" for w in speakers.split(",")))
    with pytest.raises(RolesNeeded, match=f"role: {len(rows)}\\.") as error:
        read_transcripts(tmp_path)
    assert list(map(tuple, error.value.table[["session", "speaker"]].to_numpy())) == rows
    save(tmp_path, "roles.csv", error.value.table.assign(role="other").to_csv(index=False))
    assert len(read_transcripts(tmp_path).sessions) == 3


def workbook(folder, text="Hi.", labels="Sleep", stored=None):
    rows = [["session", "speaker", "text", "labels", "arm"], ["a", "P", text, labels, "#DIV/0!"]]
    path = save_workbook(folder / "a.xlsx", talk=rows)
    if stored is not None:
        with zipfile.ZipFile(path) as book:
            parts = {name: book.read(name) for name in book.namelist()}
        with zipfile.ZipFile(path, "w") as book:
            for name, xml in parts.items():
                result = rb' t="str">\1<v>' + stored + b"</v>"
                book.writestr(name, re.sub(rb">(<f>.*?</f>)<v ?(?:/>|></v>)", result, xml))
    return path


def test_excels_line_breaks_are_spaces(tmp_path):
    transcripts = read_transcripts(workbook(tmp_path, "Hi._x000D_\nYes.", "Sleep_x000D_"))
    assert spoken(transcripts)[0][2] == "Hi. Yes." and labels_of(transcripts) == {"a": ("Sleep",)}
    assert said(tmp_path, "a.csv", "speaker,text\nP,a_x000D_b") == [("patient", "a b")]


def test_excels_errors_are_no_labels_or_metadata(tmp_path):
    table = save(tmp_path, "b.csv", "session,speaker,text,labels,arm\na,P,Hi.,#N/A,#REF!\n")
    for path in (workbook(tmp_path, labels="#N/A"), table):
        transcripts = read_transcripts(path)
        assert labels_of(transcripts) == {"a": ()} and transcripts.metadata.empty
        assert "row 2: an error such as #N/A" in read_anyone(path)[1][0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"text": "=B9"}, "`text` is a formula with no stored result"),
        ({"labels": "=B9"}, "`labels` is a formula with no stored result"),
        ({"text": "#NAME?"}, "`text` holds a spreadsheet's error"),
    ],
)
def test_a_cell_whose_words_are_lost_stops_the_run(tmp_path, cells, message):
    with pytest.raises(InputError, match=f"row 2: {message}"):
        read_transcripts(workbook(tmp_path, **cells))


@pytest.mark.parametrize("stored", ["Hello.", ""])
def test_a_formulas_stored_result_is_read(tmp_path, stored):
    path = workbook(tmp_path, text="=B9", stored=stored.encode())
    assert spoken(read_transcripts(path)) == [("a", "patient", stored)]
