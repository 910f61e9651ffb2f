import pytest

import tdt_torch as tdt
from tdt_torch.text.back_channels import only_back_channels
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.tokens import tokenise

NOTHING = ["Mm-hmm.", "", "[sighs]", "Yeah, yeah. I see.", "Um, okay. That's right.", "Thank you!"]
SOMETHING = ["I want to die.", "He hit me again.", "I like you.", "I'm not okay.", "Why?", "Seven."]


def test_only_back_channels_fillers_and_notes_say_nothing():
    found = only_back_channels(tokenise(NOTHING + SOMETHING, ENGLISH), ENGLISH)
    assert found.tolist() == [True] * len(NOTHING) + [False] * len(SOMETHING)


@pytest.mark.parametrize(("overrides", "kept"), [([], True), (["text.min_turn_words=2"], False)])
def test_a_short_turn_counts_unless_the_papers_rule_is_asked_for(overrides, kept):
    transcripts = tdt.read_transcripts()
    transcripts.turns.loc[: len(SOMETHING) - 1, "text"] = SOMETHING
    corpus = tdt.prepare(transcripts, tdt.load_settings(*overrides))
    assert set(corpus.contentful[: len(SOMETHING)]) == {kept}
