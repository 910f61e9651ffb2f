"""Counting words as the ends of common phrases."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.phrases import LONGEST, SESSIONS, choose_phrases, count_phrases
from tdt_torch.text.tokens import tokenise


def endings(turn, at):
    """The phrases that end at a word, longest first, and then the word."""
    return [tuple(turn[start : at + 1]) for start in range(max(0, at + 1 - LONGEST), at + 1)]


@pytest.mark.parametrize("seed", range(3))
def test_each_word_counts_as_the_longest_common_phrase_that_it_ends(seed):
    dice, words = random.Random(seed), ["a", "b", "c"]
    said = [dice.choices([*words, "x"], [6, 2, 1, 2], k=dice.randrange(9)) for _ in range(120)]
    tokens = tokenise([" ".join(turn) for turn in said], ENGLISH)
    columns = tokens.positions_in(words)
    keys = choose_phrases(tokens, columns, 3, np.arange(0, 121, 4))
    spelt = [(word,) for word in words]
    for key in keys:
        spelt.append((*spelt[key // 3], words[key % 3]))

    turns = [[word for word in turn if word != "x"] for turn in said]
    uses = {
        (i // 4, p) for i, t in enumerate(turns) for at in range(len(t)) for p in endings(t, at)
    }
    spread = Counter(phrase for _, phrase in uses)
    common = {phrase for phrase in spread if spread[phrase] >= SESSIONS or len(phrase) == 1}
    assert set(spelt) == common and max(map(len, common)) == LONGEST
    for turn, row in zip(turns, count_phrases(tokens, columns, 3, keys).toarray(), strict=True):
        expected = Counter(
            next(p for p in endings(turn, at) if p in common) for at in range(len(turn))
        )
        assert {spelt[column]: row[column] for column in row.nonzero()[0]} == expected


def test_a_saved_model_tells_chinese_turns_apart_by_their_words_order(tmp_path):
    talk = {"失眠": "我的失眠影响了工作。", "工作": "我的工作影响了失眠。"}
    rows = [
        (session, role, text, label)
        for session, (label, text) in enumerate([*talk.items()] * SESSIONS)
        for role in ["patient", "counselor"] * 3
    ]
    table = pd.DataFrame(rows, columns=["session", "speaker", "text", "labels"])
    tdt.save_model(tdt.train(tdt.read_transcripts(table)), tmp_path / "model")
    model = tdt.load_model(tmp_path / "model")
    new = tdt.read_transcripts(table[:12].drop(columns="labels"))
    assert tdt.analyse(model, new, resample=False).turns["label"].tolist() == [
        *table["labels"][:12]
    ]
    assert [tdt.follow(model).add("patient", text).label for text in talk.values()] == [*talk]


def test_chinese_dialogue_is_tracked_and_shows_no_clause(shared):
    corpus = tdt.prepare(tdt.read_transcripts(next(shared.rglob("crosswoz.csv.gz"))))
    results = tdt.analyse(tdt.train(corpus), corpus, resample=False)
    assert results.metrics["gold/accuracy"] >= 0.9
    assert results.topics["word"].str.len().max() <= 5
