import numpy as np
import pandas as pd
import pytest
import torch
from nltk.metrics.segmentation import windowdiff
from scipy.sparse import csr_array
from sklearn import metrics

import tdt_torch as tdt
from tdt_torch.evaluation.agreement import (
    calibration_error,
    classification,
    matrix_error,
    window_diff,
)
from tdt_torch.evaluation.heldout import completion_likelihood, splits
from tdt_torch.evaluation.options import HoldoutOptions
from tdt_torch.pipeline.validation import _label_auc
from tdt_torch.plda.topics import Topics
from tests.simulation import simulate


@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_scikit_learn_and_nltk(seed):
    random = np.random.default_rng(seed)
    truth = np.repeat(random.integers(4, size=20), 6)
    found = np.where(random.random(120) < 0.2, random.integers(5, size=120), truth)
    assert classification(truth, found) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, found),
            "macro_f1": metrics.f1_score(truth, found, average="macro"),
            "kappa": metrics.cohen_kappa_score(truth, found),
        }
    )
    carried = pd.Series([("A",) if one > 1 else () for one in truth])
    wins = np.sign(found[truth > 1, None] - found[truth <= 1]).mean() / 2 + 0.5
    assert _label_auc(pd.DataFrame({"A": found}), carried, 1)["heldout/auc"] == pytest.approx(wins)
    a, b = ("".join(str(int(step != 0)) for step in np.diff(topics)) for topics in (truth, found))
    width = round(120 / (a.count("1") + 1) / 2)
    assert window_diff(truth, found, np.zeros(120)) == pytest.approx(windowdiff(a, b, width))


def test_errors_small_enough_to_check_by_eye():
    right, probability = np.array([True, True, False, True]), np.array([1, 1, 0.55, 0.55])
    assert calibration_error(right, probability) == pytest.approx(0.025)
    truth, found, roles = np.array([[0, 0, 1, 1, 1], [0, 0, 0, 1, 1], [0, 1, 0, 1, 0]])
    assert matrix_error(truth, found, roles, np.arange(1, 5)) == 0.5


def test_splits_are_by_position():
    assert [np.flatnonzero(s).tolist() for s in splits(5, HoldoutOptions(folds=2))] == [
        [0, 2, 4],
        [1, 3],
    ]
    assert np.flatnonzero(splits(12, HoldoutOptions(share=0.2))[0]).tolist() == [4, 9]
    with pytest.raises(tdt.InputError, match="too few"):
        splits(3, HoldoutOptions(folds=5))


def test_the_completion_likelihood_of_a_single_topic_is_its_word_probabilities():
    phi = torch.tensor([[0.25, 0.25, 0.5, 0], [0, 0, 0, 1.0]])
    bags, slots = csr_array(np.array([[9, 4, 0, 0], [0, 7, 0, 0]], "f4")), np.array([[0]])
    total, words = completion_likelihood(
        bags, np.zeros(2, int), slots, Topics(0, ("A", "B")), phi, 0.1
    )
    assert 0 < words < 20
    assert total == pytest.approx(words * np.log(0.25))


def test_held_out_scores_see_real_labels_and_not_shuffled_ones():
    turns = simulate(0, sessions=60, turns=40, signal=0.5, labels_each=2)
    shuffled = turns.assign(labels=np.roll(turns["labels"], 40))
    settings = tdt.load_settings("holdout.folds=3")
    real, false = (tdt.cross_validate(tdt.read_transcripts(t), settings) for t in (turns, shuffled))
    assert real["heldout/sessions"] == 60
    assert real["heldout/auc"] > 0.95
    assert false["heldout/auc"] < 0.62
    assert real["heldout/perplexity"] < false["heldout/perplexity"] < 600
