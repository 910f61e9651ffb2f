"""The readers of typed dialogue, captions and JSON, on each format's quirks."""

import json

import pytest
from saved_studies import labels_of, read_text_as, said, save, save_document, spoken

from tdt_torch.errors import InputError
from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.transcripts.roles import RolesNeeded

HELLO = [("counselor", "Hello."), ("patient", "Hi.")]
CUE = "00:00:01.000 --> 00:00:02.000"


def asked_about(folder, name, text):
    with pytest.raises(RolesNeeded) as error:
        read_text_as(folder, name, text)
    return error.value.table["speaker"].tolist()


@pytest.mark.parametrize(
    "line",
    [
        "[00:01:05] {}: {}",
        "1:05 {}: {}",
        "00:01:05 - {}: {}",
        "{} [00:01:05]: {}",
        "{} (1:05): {}",
        "{} 00:01:05: {}",
        "{} [1:05] {}",
        "{}: [00:01:05] {}",
        "[00:01:05]\n{}:\n{}",
        "00:01:05\t{}\t{}",
        "3. [1:05 - 1:09] **{}:** {}",
        "[{}] 00:01:05\n{}",
        "{} 1:05\n{}",
        "{}   1:05{}",
    ],
)
def test_a_time_before_or_after_the_name(tmp_path, line):
    text = line.format("Therapist", "Hello.") + "\n" + line.format("Client", "Hi.")
    transcripts = read_text_as(tmp_path, "a.txt", text)
    assert [turn[1:] for turn in spoken(transcripts)] == HELLO
    assert transcripts.turns["start"].tolist() == [65, 65]


@pytest.mark.parametrize(
    "line",
    [
        "My rule is: never",
        "Remember: never.",
        "Note: it rained.",
        "Monday: nothing.",
        "He said: no.",
        "Mom said: no.",
        "Two things: sleep and work.",
        "Here is my list:",
        "Date: that word scares me.",
        "At 10:30 I left.",
        "[Inaudible 00:01:02] and then.",
        "[Pause] [00:01:02] And then.",
        "Sarah (inaudible at 00:04:10) left.",
        "See you at 10:30",
        "https://example.org/sleep helped.",
        "sleep: none.",
        "A: I was tired, and B: it rained.",
        "Transcribed by my sister, it was.",
    ],
)
@pytest.mark.parametrize("names", [("THERAPIST", "CLIENT"), ("Therapist", "Client")])
def test_a_colon_in_speech_starts_no_turn(tmp_path, names, line):
    text = "{}: Hello.\n{}: Hi.\n".format(*names) + line
    assert said(tmp_path, "a.txt", text) == [HELLO[0], ("patient", f"Hi. {line}")]


def test_a_name_that_speaks_once_is_asked_about_and_can_be_called_speech(tmp_path):
    text = "Therapist: Hello.\nClient: Hi.\nHope: none."
    assert asked_about(tmp_path, "a.txt", text) == ["Hope"]
    roles = save(tmp_path, "r.csv", "speaker,role\nHope,speech\n")
    assert said(tmp_path, "a.txt", text, roles=str(roles))[1] == ("patient", "Hi. Hope: none.")


@pytest.mark.parametrize("speech", ["Can I come in?", "[knocks] sorry", "“Hello.”"])
def test_a_name_that_speaks_once_among_capitals_is_asked_about(tmp_path, speech):
    text = f"THERAPIST: Hello.\nCLIENT: Hi.\nSarah: {speech}\nTHERAPIST: Yes.\nDo."
    assert asked_about(tmp_path, "a.txt", text) == ["Sarah"]


@pytest.mark.parametrize("rest", ["Hi.\nWork: bad.", "Hi.\nSleep: 4 hours.", "I told\nSarah: No."])
def test_a_list_or_a_wrapped_line_among_capitals_is_speech(tmp_path, rest):
    start = "It has been a long week, and so "
    text = f"THERAPIST: Hello.\nDo sit.\nCLIENT: {start}{rest}"
    assert said(tmp_path, "a.txt", text)[1] == ("patient", start + rest.replace("\n", " "))


@pytest.mark.parametrize(
    "names",
    [("Dr. Lee", "van Dijk, Ann (she/her)"), ("ann", "bo"), ("王伟", "He Wei"), ("A", "B")],
)
def test_names_are_speakers(tmp_path, names):
    text = "{}: Hello.\n{}: Hi.\n".format(*names)
    assert asked_about(tmp_path, "a.txt", text * 2) == list(names)


def test_a_form_at_the_top_is_no_turn(tmp_path):
    form = "Session 3\nClient: Ann Lee\nDate: 3 May\nTherapist: Dr. Bo Ek\n\n"
    transcripts = read_text_as(tmp_path, "a.txt", f"{form}Therapist: Hello\nClient: Hi")
    assert transcripts.turns["text"].tolist() == ["Hello", "Hi"]
    assert transcripts.left_out == {"title lines": 4}


def test_alexander_streets_quirks(tmp_path):
    text = (
        "<p>TRANSCRIPT OF AUDIO FILE:</p><p>BEGIN TRANSCRIPT:</p>"
        "<p>CLIENT: R&D &amp; this&nothing [00:12:31] (pause) 3 < 4.</p><p>And more.</p>"
        "<p>SECOND HALF:</p><p><b>MALE VOICE</b>: Sorry.</p><p>END TRANSCRIPT</p>"
    )
    assert said(tmp_path, "1.txt", text) == [
        ("patient", "R&D & this&nothing [00:12:31] (pause) 3 < 4. And more."),
        ("other", "Sorry."),
    ]


def test_otter_names_and_speech_that_ends_in_a_time(tmp_path):
    text = "Lee, Ann (Clinic)  0:01\nCome at 10:30\n\nSpeaker 1  1:00:05\nYes.\n"
    assert asked_about(tmp_path, "a.txt", text) == ["Lee, Ann (Clinic)", "Speaker 1"]


@pytest.mark.parametrize("stem", ["visit 1_otter_ai", "visit 1_otter.ai"])
def test_otters_file_name_finds_its_labels(tmp_path, stem):
    save(tmp_path, f"{stem}.txt", "Therapist  0:01\nHello.\n\nClient  0:05\nHi.\n")
    save(tmp_path, "labels.csv", "session,labels\nVisit 1,Sleep\n")
    assert labels_of(read_transcripts(tmp_path)) == {stem: ("Sleep",)}


def test_teams_older_word_layout(tmp_path):
    text = "0:0:0.0 --> 0:0:5.2\nTherapist\nHello.\n0:0:5.2 --> 0:0:6.0\nClient\nHi."
    assert spoken(read_transcripts(save_document(tmp_path / "a.docx", text))) == [
        ("a", *turn) for turn in HELLO
    ]


def test_cues_merge_by_speaker_and_lose_nothing(tmp_path):
    text = (
        f"WEBVTT\n\nNOTE made by Teams\n\nid-1\n{CUE}\n<v Client>One <laughter>\n\nand --> two\n\n"
        f"{CUE}\n\n{CUE}\n42\n\n{CUE}\n<v Client><i>three</i></v> <v Therapist>Four.</v>\n"
    )
    assert said(tmp_path, "a.vtt", text) == [
        ("patient", "One <laughter> and --> two 42 three"),
        ("counselor", "Four."),
    ]


def test_any_zoom_display_name_is_a_speaker(tmp_path):
    names = ["Ann Lee", "bo's iPad", "jo ek", "15551230000", "Cy Lee (she/her)"]
    names += ['Robert "Bob" Lee', "Guest [they]", "4471", "+44 7700 900123", "🌸 Di!", "(Ed)x"]
    text = "WEBVTT\n\n" + "".join(f"{CUE}\n{name}: so {i}\n\n" for i, name in enumerate(names))
    assert asked_about(tmp_path, "a.vtt", text) == names


def test_a_whisperx_segment_with_no_speaker_continues_the_turn(tmp_path):
    segments = [{"text": "a", "speaker": "T"}, {"text": "b"}, {"text": "c", "speaker": "P"}]
    transcripts = read_text_as(tmp_path, "a.json", json.dumps({"segments": segments}))
    assert transcripts.turns["text"].tolist() == ["a b", "c"]


def test_chat_logs(tmp_path):
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "assistant", "content": [{"type": "text", "text": "Hello."}]},
        {"role": "user", "content": "Hi."},
    ]
    records = [{"id": 7, "labels": ["a", "b"], "arm": "x"}, {"metadata": {"arm": "y"}}]
    text = "\n".join(json.dumps(record | {"messages": messages}) for record in records)
    transcripts = read_text_as(tmp_path, "log.jsonl", text)
    assert [turn[1:] for turn in spoken(transcripts)] == HELLO * 2
    assert labels_of(transcripts) == {"7": ("a", "b"), "log/line 2": ()}
    assert transcripts.metadata.to_dict("list") == {"arm": ["x", "y"]}
    assert transcripts.left_out == {"system messages": 2}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "A secret with no speaker.", "no speaker is named"),
        ("a.txt", "secret " * 300 + "\nT: Hi.", "line 2: the first speaker comes after"),
        ("a.srt", f"1\n{CUE}\nA secret.\n", "no speaker is named"),
        ("a.rtf", "secret", "is damaged"),
        ("a.rtf", r"{\rtf1 T: secret", "is damaged"),
        ("a.rtf", r"{\rtf1 T: {\deleted secret}}", "has tracked changes"),
        ("a.eaf", "secret", "a table of speaker and text"),
        ("a.TextGrid", "secret", "a table of speaker and text"),
        ("a.json", '{"results": {"items": ["secret"]}}', "not as a recogniser writes it"),
        ("a.json", '{"segments": [{"text": "secret"}]}', "no speaker is named"),
        ("a.jsonl", '{"speaker": "T", "text": "a"}\n{"secret\n', "line 2: is not valid JSON"),
        ("a.jsonl", '{"speaker": "T", "text": "a"}\n"secret"', "line 2: must be an object"),
        ("a.jsonl", '{"speaker":"T","text":"a"}\n{"speaker":"P","txt":"secret"}', "line 2: a turn"),
        ("a.json", "[" * 100_000, "line 1: is not valid JSON"),
        ("a.docx", "secret", "is damaged"),
        ("a.xlsx", "secret", "is damaged"),
        ("a.csv.gz", "secret", "is damaged"),
        ("a.doc", "secret", r"Save it as \.docx"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable_files_are_named_and_not_quoted(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}") as error:
        read_text_as(tmp_path, name, text)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("name", ["Subject", "Me", "Answer"])
def test_a_common_word_that_takes_turns_is_a_speaker(tmp_path, name):
    assert asked_about(tmp_path, "a.txt", f"{name}: Hi.\nInterviewer: Hello.\n" * 3) == [name]


def test_a_chats_whole_text_does_not_replace_its_messages(tmp_path):
    record = {"text": "Hello. Hi.", "messages": [{"role": "user", "content": "Hi."}]}
    assert said(tmp_path, "a.json", json.dumps(record)) == HELLO[1:]


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
def test_accents_and_hard_spaces_have_one_form(tmp_path, name):
    assert said(tmp_path, name, "speaker\ttext\nP\ta\xa0cafe\u0301") == [("patient", "a café")]


def test_a_slip_of_case_in_unpunctuated_talk_still_starts_a_turn(tmp_path):
    text = "Therapist: so how have you been sleeping\nclient: badly\nTherapist: oh\nClient: yes"
    assert [role for role, _ in said(tmp_path, "a.txt", text)] == ["counselor", "patient"] * 2
