import bz2
import json
from itertools import combinations

import numpy as np
import pytest

from tdt_torch import InputError, coherence
from tdt_torch.evaluation import cooccurrence
from tdt_torch.evaluation.cooccurrence import Cooccurrence
from tdt_torch.evaluation.options import WINDOWS, Window
from tdt_torch.evaluation.reference import read_reference
from tests.conftest import CPU

THRESHOLDS = {"c_umass": 10, "c_uci": 100, "c_npmi": 100, "c_p": 700, "c_v": 1100, "c_a": 50}


def count_plainly(words, documents, window):
    counts, total = np.zeros((len(words), len(words)), int), 0
    for document in filter(None, documents):
        if window.kind == "context":
            total += len(document) - window.size + 1
            counts += np.diag([document.count(word) for word in words])
            for (i, a), (j, b) in combinations(enumerate(document), 2):
                if a != b and a in words and b in words and j - i <= window.size:
                    counts[words.index(a), words.index(b)] += 1
                    counts[words.index(b), words.index(a)] += 1
            continue
        size = window.size or len(document)
        for start in range(max(1, len(document) - size + 1)):
            inside = np.isin(words, document[start : start + size])
            counts += np.outer(inside, inside)
            total += 1
    return counts, total


@pytest.mark.parametrize("seed", range(10))
def test_counts_agree_with_building_every_window(seed, monkeypatch):
    monkeypatch.setattr(cooccurrence, "BATCH_TOKENS", 40)
    monkeypatch.setattr(cooccurrence, "TOPICS_TO_MERGE", (0, 99)[seed % 2])
    monkeypatch.setattr(cooccurrence, "PART_WORDS", (1, 4, 99)[seed % 3])
    random, letters = np.random.default_rng(seed), list("abcdefghij")
    documents = [random.choice(letters[:-1], size).tolist() for size in random.integers(0, 30, 8)]
    topics = [random.choice(letters, size, replace=False).tolist() for size in (2, 5, 4)]
    windows = [
        Window("document", 0),
        Window("sliding", 2),
        Window("sliding", 7),
        Window("context", 3),
    ]
    counter = Cooccurrence(topics, windows)
    for batch in counter.encode(documents):
        counter.add(counter.count(batch, CPU))
    for window in windows:
        for found, words in zip(counter.counts(window), topics, strict=True):
            counts, total = count_plainly(words, documents, window)
            assert found[: len(words), : len(words)].tolist() == counts.tolist()
            assert counter.totals[window] == total


def test_topics_that_share_their_words_share_the_counting(monkeypatch):
    located, real = [], cooccurrence._locate
    monkeypatch.setattr(cooccurrence, "_locate", lambda *a: located.append(real(*a)) or located[-1])
    reference = [list("abcdefgh") * 5]
    topics = list(combinations("abcdefgh", 4))
    scores = coherence(topics, reference)
    assert len(located[0].place) == 40
    assert scores[7] == pytest.approx(coherence(topics[7:8], reference)[0])


def test_palmettos_own_scores(shared):
    compared = 0
    for corpus in json.loads((shared / "coherence/expected.json").read_text())["corpora"].values():
        lines = (shared / "coherence" / corpus["file"]).read_text().splitlines()
        reference = [line.split() for line in lines]
        for variant in ("", "_min_count_1", "_gamma2", "_gamma2_min_count_1"):
            for measure in WINDOWS:
                cases = [c for c in corpus["cases"] if measure in c.get(f"palmetto{variant}", ())]
                min_count = 1 if "min_count" in variant else THRESHOLDS[measure]
                topics = [case["words"] for case in cases]
                found = coherence(topics, reference, measure, min_count, 1 + ("gamma" in variant))
                expected = [case[f"palmetto{variant}"][measure] for case in cases]
                assert found == pytest.approx(expected, abs=1e-6)
                compared += len(cases)
    assert compared == 512


def test_scores_small_enough_to_check_by_eye():
    reference = [["a", "b"], ["a", "b"], ["a"], ["c"]]  # p(a) = 3/4, p(b) = p(a, b) = 1/2
    npmi = np.log(4 / 3) / np.log(2)
    expected = {
        "c_uci": np.log(4 / 3),
        "c_npmi": npmi,
        "c_umass": np.log(2 / 3),
        "c_p": 1,
        "c_v": (1 + npmi) / np.sqrt(2 + 2 * npmi**2),
    }
    for measure, score in expected.items():
        assert coherence([["a", "b"]], iter(reference), measure) == pytest.approx([score])
    assert coherence([["a", "absent"], ["no", "none"]], reference, "c_npmi") == [0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([["a"]], [["a"]]), "two or more distinct"),
        (([["a", "a"]], [["a"]]), "two or more distinct"),
        (([["a", "b"]], ["a b"]), "list of tokens"),
        (([["a", "b"]], []), "too few words"),
        (([["a", "b"]], [["a", "b"]], "c_a"), "too few words"),
        (([["a", "b"]], [["a"]], "cv"), "one or more of c_v"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        coherence(*arguments)


def test_every_form_of_reference_gives_the_same_documents(tmp_path):
    texts = ["The café’s door.", "Two\tWORDS"]
    (tmp_path / "lines.txt").write_text("\r\n".join(texts), "cp1252")
    (tmp_path / "wiki/AA").mkdir(parents=True)
    articles = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in texts)
    (tmp_path / "wiki/AA/wiki_00.bz2").write_bytes(bz2.compress(articles.encode()))
    (tmp_path / "files").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"files/{number}.txt").write_text(text.replace(" ", "\n"), "utf-16")
    for name in ("lines.txt", "wiki", "files"):
        assert list(read_reference(tmp_path / name)) == [["the", "café", "door"], ["two", "words"]]


def test_a_broken_reference_names_the_line(tmp_path):
    (tmp_path / "wiki.jsonl").write_text('{"text": "fine"}\n{"title": "no text"}\n')
    with pytest.raises(InputError, match=r"wiki\.jsonl, line 2"):
        list(read_reference(tmp_path / "wiki.jsonl"))
