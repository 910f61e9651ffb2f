"""Seeded properties: no speech is lost, and damage raises only the product's own error."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_studies import FORMATS, TALK, WRAPPING, save

from tdt_torch.errors import InputError
from tdt_torch.transcripts.read import read_transcripts

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=30)
WORDS = (
    "sleep Work I said: is: rule 10:30 42 -- --> & &c <3 (pause) [inaudible] naïve 睡眠 None "
    '"no" " don’t a,b ; = NOTE WEBVTT end. why? Remember: \\ {} | #'
)
SPEECH = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(lambda w: " ".join(["so", *w]))
PIECES = [*'\n\t",;:{}[]<>\0 0', "-->", "null", "<p>", "<v ", "T:", "\\ud800", "1e999", "9" * 30]
DAMAGE = st.tuples(st.floats(0, 1), st.integers(0, 40), st.sampled_from(["", *PIECES]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("form", FORMATS)
@SEEDED
@given(texts=st.lists(SPEECH, min_size=2, max_size=6), width=st.integers(24, 60))
def test_no_speech_is_lost(folder, form, texts, width):
    layout = {"width": width} if form in WRAPPING else {}
    turns = read_transcripts(save(folder, form, FORMATS[form](texts, **layout))).turns
    assert turns["text"].tolist() == texts
    assert turns["role"].tolist() == [(i + 1) % 2 for i in range(len(texts))]


@pytest.mark.parametrize("form", FORMATS)
@SEEDED
@given(damage=st.lists(DAMAGE, min_size=1, max_size=5))
def test_damage_gives_turns_or_one_clear_line(folder, form, damage):
    text = FORMATS[form](TALK["007"])
    for where, length, piece in damage:
        start = int(where * len(text))
        text = text[:start] + piece + text[start + length :]
    try:
        assert len(read_transcripts(save(folder, form, text)).turns) > 0
    except InputError as error:
        message = str(error)
        assert form in message or "data.roles" in message
        assert "\n" not in message
        assert not any(word in message for word in ("sleep", "awake", "colleague", "mind"))
