from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdt_torch import InputError, load_settings
from tdt_torch.text import tokens as tokenising
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.options import TextOptions
from tdt_torch.text.tokens import counted_words, tokenise
from tdt_torch.text.vocabulary import choose_vocabulary, count_words


def words_of(texts, drop_notes=True):
    tokens = tokenise(texts, ENGLISH, drop_notes)
    words = [tokens.types[at] for at in tokens.ids]
    return [words[a:b] for a, b in zip(tokens.offsets, tokens.offsets[1:], strict=False)]


def vocabulary(texts, **options):
    options = TextOptions(**{"min_turns": 1} | options)
    return choose_vocabulary(tokenise(texts, ENGLISH), ENGLISH, options)


def test_letters_outside_ascii_survive():
    assert words_of(["Café, cafe\u0301; naïve ТРЕВОГА तनाव 不安"]) == [
        ["café", "café", "naïve", "тревога", "तनाव", "不安"]
    ]


def test_apostrophes_of_any_shape_and_possessives():
    assert words_of(["I don’t, I don't. My Son’s self-harm"]) == [
        ["i", "don't", "i", "don't", "my", "son", "self", "harm"]
    ]


def test_notes_and_times_are_no_words():
    text = "[00:12:31] Sleep (inaudible at 00:04:10) was <laughter> bad [patient name] 2 < 3"
    assert words_of([text, "", "[sighs]"]) == [["sleep", "was", "bad", "2", "3"], [], []]
    assert words_of(["(pause)"], drop_notes=False) == [["pause"]]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("abAB é.,?-\n\t\x00", max_size=20), max_size=8))
def test_batched_tokens_and_bags_agree_with_reading_each_turn(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenising, "TURNS_AT_ONCE", 3)
        expected = [counted_words(text, ENGLISH) for text in texts]
        assert words_of(texts) == expected
        bags = count_words(tokenise(texts, ENGLISH), ["b", "a"]).toarray().tolist()
    assert bags == [[Counter(words)["b"], Counter(words)["a"]] for words in expected]


def test_each_filter_lists_what_it_removed():
    text = "Ummm, I think the 3 or seven citalopram pills quickly made me cry, ox. Work is sad."
    found = vocabulary([text, text, "Rehab."], min_turns=2)
    assert sorted(found.words) == ["citalopram", "cry", "pills", "sad", "work"]
    assert found.removed == {
        "filler": ["ummm"],
        "light word": ["made", "think"],
        "number": ["3", "seven"],
        "part of speech": ["quickly"],
        "rare": ["rehab"],
        "short": ["ox"],
        "stop word": ["i", "is", "me", "or", "the"],
    }


@pytest.mark.parametrize(
    ("option", "word"),
    [
        ({"drop_fillers": False}, "ummm"),
        ({"drop_light_words": False}, "think"),
        ({"drop_stop_words": False}, "having"),
        ({"drop_numbers": False}, "401k"),
        ({"min_letters": 2}, "ox"),
        ({"parts_of_speech": []}, "quickly"),
        ({"keep_unknown": False}, "citalopram"),
        ({"extra_stop_words": ["Pills"]}, "pills"),
        ({"drop_commonest": 1}, "pills"),
    ],
)
def test_each_filter_is_a_setting(option, word):
    texts = ["ummm think having 401k ox quickly citalopram pills pills cry"]
    assert set(vocabulary(texts).words) ^ set(vocabulary(texts, **option).words) == {word}


def test_words_that_matter_in_therapy_are_kept():
    words = ["alone", "asleep", "cry", "feeling", "self", "work"]
    assert sorted(vocabulary([" ".join(words)]).words) == words


def test_a_corpus_that_filtering_empties_is_refused():
    with pytest.raises(InputError, match="No word is left"):
        vocabulary(["Sleep is bad."] * 9, **vars(load_settings("experiment=paper").text))
