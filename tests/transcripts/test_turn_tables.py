from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf
from saved_studies import labels_of, read_text_as, said, save, spoken

from tdt_torch.errors import InputError
from tdt_torch.transcripts.labels import adopt_labels, curate_labels
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.read import read_transcripts

PRESETS = Path(__file__).parents[2] / "configs" / "data"
HELLO = [("counselor", "Hello."), ("patient", "Hi.")]


def preset(name, **more):
    values = yaml.safe_load((PRESETS / f"{name}.yaml").read_text()) or {}
    return OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(DataOptions), values, more))


@pytest.mark.parametrize(
    "text",
    [
        "ID,Type,Utterance\n1_0,T,Hello.\n1_1,P,Hi.\n",
        ",Utterance,Type\n0,Hello.,T\n1,Hi.,P\n2,A summary.,\n3,Its topic,\n",
        "start_time\tstop_time\tspeaker\tvalue\n1\t2\tEllie\tHello.\n3\t4\tParticipant\tHi.\n",
        "sep=;\n SPEAKER ;Utterance Text;\nT;Hello.;\n;;\nC;Hi.;\n",
        "speaker,text\nT,Hello.,\nspeaker,text\nP,Hi.,\n",
        "Session,3\nspeaker,text\nT,Hello.\nP,Hi.\n",
        "Turn,speaker,text\n10,P,Hi.\n9,T,Hello.\n",
        "turn,speaker,text\n1,T,Hello.\n1,P,Hi.\n",
        "turn,annotator,speaker,text\n1,a,T,Hello.\n1,b,T,Hello.\n2,a,P,Hi.\n2,b,P,Hi.\n",
        "annotator,speaker,text\na,T,Hello.\na,P,Hi.\nb,T,Hello.\nb,P,Hi.\n",
        "speaker,role,text\nAnn,therapist,Hello.\nBo,client,Hi.\n",
    ],
)
def test_layouts(tmp_path, text):
    assert said(tmp_path, "a.csv", text) == HELLO


def test_rows_stay_turns_even_if_empty_or_alike(tmp_path):
    text = "speaker,text\nT,Mm.\nT,Mm.\nP,\n,Who is this?\nP,Yes.\n"
    assert said(tmp_path, "a.csv", text) == [
        *[("counselor", "Mm.")] * 2,
        ("patient", ""),
        ("other", "Who is this?"),
        ("patient", "Yes."),
    ]


def test_an_annotators_own_repeats_are_turns(tmp_path):
    text = "coder,speaker,text\n" + "a,T,Mm.\n" * 2 + "b,T,Mm.\n" * 2
    assert said(tmp_path, "a.csv", text) == [("counselor", "Mm.")] * 2


def test_interleaved_sessions_keep_the_inputs_order_in_row(tmp_path):
    text = "session,turn,speaker,text\nb,2,P,one\na,1,T,two\nb,1,T,three\n"
    turns = read_text_as(tmp_path, "a.csv", text).turns
    assert turns["text"].tolist() == ["three", "one", "two"]
    assert turns["turn"].tolist() == [1, 2, 1]
    assert turns.sort_values("row")["text"].tolist() == ["one", "two", "three"]


def test_what_is_typed_only_in_a_sessions_first_row_holds_for_it(tmp_path):
    text = "session,speaker,text,labels,arm\na,T,x,Sleep,CBT\n,P,y,,\nb,T,z,Work,cbt\n,P,w,,\n"
    transcripts = read_text_as(tmp_path, "a.csv", text)
    assert [turn[0] for turn in spoken(transcripts)] == ["a", "a", "b", "b"]
    assert labels_of(transcripts) == {"a": ("Sleep",), "b": ("Work",)}
    assert transcripts.metadata.to_dict("list") == {"arm": ["CBT", "CBT"]}


def test_a_slip_of_case_starts_no_session(tmp_path):
    text = "session,speaker,text\nS1,T,x\ns1,P,y\naB,T,z\nc,T,z\nAb,T,z\n"
    assert list(labels_of(read_text_as(tmp_path, "a.csv", text))) == ["S1", "aB", "c", "Ab"]


def test_speech_and_per_turn_columns_are_no_metadata(tmp_path):
    text = "session,speaker,text,copy,content,act,arm\na,T,x,x,X,ask,1\nb,T,y,y,Y,ask,2\n"
    assert list(read_text_as(tmp_path, "a.csv", text).metadata) == ["act", "arm"]
    assert list(read_text_as(tmp_path, "a.csv", text + "b,P,y,y,Y,tell,2\n").metadata) == ["arm"]


def test_unquoted_tab_separated_text_keeps_its_quotation_marks(tmp_path):
    text = 'speaker\ttext\nT\t"Never, you said\nP\tYes, "never"\n'
    assert [t for _, t in said(tmp_path, "a.tsv", text)] == ['"Never, you said', 'Yes, "never"']


def test_other_column_names_are_settings(tmp_path):
    text = "visit,voice,said,codes\nv1,T,Hello.,a|b\n"
    columns = {"session": "Visit", "speaker": "voice", "text": "said", "labels": "codes"}
    options = {f"{what}_column": name for what, name in columns.items()}
    transcripts = read_text_as(tmp_path, "a.csv", text, label_separator="|", **options)
    assert labels_of(transcripts) == {"v1": ("a", "b")}
    with pytest.raises(InputError, match=r"`cdoes` that data\.labels_column names"):
        read_text_as(tmp_path, "a.csv", text, **options | {"labels_column": "cdoes"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("speaker,text\n", "no turns"),
        ("session,speaker,said\na,T,secret\na,P,secret\n", "no text column.*data.text_column"),
        ("session,voice,text,labels\na,T,secret,x\na,P,secret,x\n", "no speaker column"),
        ("T,secret\nP,secret\n", "no header row"),
        ("speaker,text,text\nT,secret,secret\n", "two columns are named text"),
        ("speaker,text\nT,ok\nP,secret, you see\n", "row 3: has more cells"),
        ("speaker,text\nT,ok\nP,secret, you, see\n", "row 3: has more cells"),
        ('speaker,text\nT,"secret\nP,ok\n', "line 2: a quotation mark"),
        ('speaker,text\nT,ok\nT,"secret\nP,ok\nT,"fine"\n', "line 3: a quotation mark"),
        ("session,speaker,text\na,T,x\na,P,x\n,T,secret\nb,T,x\n", "row 4: has no session"),
        ("turn,speaker,text\n1,T,a\n2,P,b\n1,T,secret\n", "row 4: repeats a turn number"),
        ("turn,speaker,text\n2,T,a\n,P,secret\n1,T,c\n", "row 3: has no turn number"),
        ("speaker,text\nT,secret\0\n", "not plain text"),
    ],
)
def test_errors_name_the_file_and_the_place_and_quote_no_speech(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"a\.csv.*{message}") as error:
        read_text_as(tmp_path, "a.csv", text)
    assert "secret" not in str(error.value)


def test_only_the_default_reads_the_sample():
    assert len(read_transcripts(options=preset("default")).sessions) >= 10
    for name in ("annomi", "alexander_street"):
        with pytest.raises(InputError, match=rf"data={name} needs data\.path"):
            read_transcripts(options=preset(name))


def test_alexander_street_with_its_metadata(tmp_path):
    save(tmp_path, "1001.txt", "<p>THERPIST: Hello.</p>\r\n<P>CILENT: Hi.</P>")
    save(tmp_path, "1002.txt", "<p>DR: Hello.</p><p>PT: Hi.</p>")
    save(
        tmp_path,
        "publication metadata.csv",
        "file_name,Psyc_Subjects,Symptoms,School_of_Therapy,Therapist\n"
        '1001.txt,"[^] Family; Work, paid",Anxiety; Low mood,Gestalt,Ann\n'
        "1002,Family,,Analytic,Bo\n",
    )
    transcripts = read_transcripts(tmp_path, preset("alexander_street"))
    assert [turn[1:] for turn in spoken(transcripts)] == HELLO * 2
    assert transcripts.label_kinds == {
        "Anxiety": "symptom",
        "Family": "subject",
        "Low mood": "symptom",
        "Work, paid": "subject",
    }
    assert transcripts.metadata["School_of_Therapy"].tolist() == ["Gestalt", "Analytic"]


def test_annomi_as_published(shared):
    transcripts = read_transcripts(shared / "data/annomi/AnnoMI-simple.csv", preset("annomi"))
    assert len(transcripts.turns) == 9699
    assert transcripts.metadata["mi_quality"].value_counts().to_dict() == {"high": 110, "low": 23}
    curated, _ = curate_labels(transcripts, LabelOptions(min_share=0.03))
    assert len(curated.label_kinds) == 10
    assert (curated.sessions["labels"].map(len) == 0).sum() == 33


def test_labels_separated_by_commas_are_not_taken_for_one(tmp_path):
    text = 'session,speaker,text,labels\na,T,x,"Sleep, Work"\nb,T,x,Sleep\nc,T,x,"Work, Money"\n'
    with pytest.raises(InputError, match=r"data\.label_separator"):
        read_text_as(tmp_path, "a.csv", text)
    transcripts = read_text_as(tmp_path, "a.csv", text, label_separator=",")
    assert list(transcripts.label_kinds) == ["Money", "Sleep", "Work"]


def test_a_stray_comma_between_two_common_labels_separates_them(tmp_path):
    def read(*cells):
        rows = "".join(f'{session},T,x,"{cell}"\n' for session, cell in enumerate(cells))
        return read_text_as(tmp_path, "a.csv", "session,speaker,text,labels\n" + rows)

    transcripts = read("sleep, Work", "Sleep;Work", "Work;Sleep", "Sleep, poor")
    curated, renames = curate_labels(transcripts, LabelOptions())
    assert list(labels_of(curated).values()) == [*[("Sleep", "Work")] * 3, ("Sleep, poor",)]
    assert curated.left_out == {"labels with a stray comma (kept, as several)": 1}
    new = adopt_labels(read("Sleep, Work", "Sleep, poor;Work"), renames)
    assert list(labels_of(new).values()) == [("Sleep", "Work"), ("Sleep, poor", "Work")]

    (tmp_path / "merge.csv").write_text('label,merge_into\n"Sleep, Work",Shift work\n')
    merged, _ = curate_labels(transcripts, LabelOptions(merge=str(tmp_path / "merge.csv")))
    assert labels_of(merged)["0"] == ("Shift work",)


def test_ids_in_a_file_column_count_as_files_names(tmp_path):
    sessions = read_text_as(tmp_path, "a.csv", "file name,speaker,text\nAnn.wav,P,x\n").sessions
    assert sessions["from_file"].all()


def test_column_settings_do_not_hide_the_other_tables(tmp_path):
    save(tmp_path, "a.csv", "session,speaker,text\na,Ann,x\nTotal,,\n")
    save(tmp_path, "roles.csv", "speaker,role\nAnn,patient\n")
    labels = save(tmp_path, "key.csv", "session,type,content,labels\na,video,talk,Sleep\n")
    options = DataOptions(labels=str(labels), speaker_column="speaker")
    assert labels_of(read_transcripts(tmp_path, options)) == {"a": ("Sleep",)}
