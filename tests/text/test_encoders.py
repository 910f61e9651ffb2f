import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array

import tdt_torch as tdt
from tdt_torch.text import encoders
from tdt_torch.text.word_vectors import summed_vectors
from tests.tracking.studies import WORDS, analysed, english


def test_related_words_are_close_and_nothing_imports_their_package():
    beer, wine, boss, empty = summed_vectors(
        csr_array(np.eye(4, 3, dtype="f4")), "beer wine boss".split()
    )
    assert beer @ wine > 0.15 > 0.05 > beer @ boss
    assert np.linalg.norm(beer) == pytest.approx(1, abs=0.01) and not empty.any()
    assert "wordllama" not in sys.modules


def test_a_sentence_model_reads_each_distinct_turn_once(monkeypatch, tmp_path):
    read = []

    def encode(texts, **_):
        read.extend(texts)
        found = np.array(
            [[sum(w in t for w in own) + 0.1 for own in WORDS.values()] for t in texts]
        )
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    monkeypatch.setattr(encoders, "_sentence_model", lambda *_: SimpleNamespace(encode=encode))
    turns = english().replace({"text": {english()["text"][5]: english()["text"][4]}})
    turns.loc[7, "text"] = "Mm-hmm."
    corpus = tdt.prepare(tdt.read_transcripts(turns), tdt.load_settings(f"encoder={tmp_path}"))
    assert read.count(turns["text"][4]) == 1 and "Mm-hmm." not in read
    assert corpus.meanings.vectors.shape == (len(turns), 256 + 4)
    results = analysed(turns, f"encoder={tmp_path}")[1]
    assert results.metrics["gold/accuracy"] > 0.9
    assert results.metrics["encoder"] == results.settings["encoder"] == "(set)"  # a path can name


def test_a_missing_library_gets_one_line(monkeypatch):
    monkeypatch.setattr(encoders, "find_spec", lambda _: None)
    with pytest.raises(tdt.InputError, match=r"pip install .*encoder"):
        analysed(english(), "encoder=some/model")


def test_the_papers_recipe_encodes_nothing():
    settings = tdt.load_settings("tracking.method=paper")
    assert tdt.prepare(tdt.read_transcripts(english()), settings).meanings.vectors is None
