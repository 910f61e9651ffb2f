"""Studies of the size that people have: python -m benchmarks.small_studies [PART ...]

Parts: labels, codebook, encoder, discovery, bertopic, lacking. The studies are AnnoMI's 63
sessions with model-labelled themes, and draws of 30 sessions from each dialogue corpus.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import tdt_torch as tdt
from benchmarks.common import annomi_themes, dialogue, public, row
from benchmarks.hard_cases import label_sets
from tdt_torch.evaluation.agreement import calibration_error

STUDIES, DRAWS, SESSIONS = ("annomi", "topical_chat", "multiwoz", "sgd"), 20, 30
SLOW_DRAWS = 5  # for what needs a sentence encoder
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@cache
def draws(name, first_seed=100):
    """Tables of `session, speaker, text, labels, gold`."""
    if name == "annomi":
        turns = annomi_themes().rename(
            columns={"interlocutor": "speaker", "utterance_text": "text"}
        )
        return [turns]
    turns = dialogue(name, "test")
    mixed = label_sets(turns).loc[lambda sets: sets.map(len) > 1].index
    seeds = range(first_seed, first_seed + DRAWS)
    chosen = (np.random.default_rng(seed).choice(mixed, SESSIONS, replace=False) for seed in seeds)
    return [turns[turns["session"].isin(sessions)].reset_index(drop=True) for sessions in chosen]


def tracked(turns, *overrides):
    """The turns with the tracker's `topic, label, probability` beside them."""
    settings = tdt.load_settings("coherence.measures=[c_umass]", "model.sweeps=1", *overrides)
    corpus = tdt.prepare(tdt.read_transcripts(turns.drop(columns="gold")), settings)
    found = tdt.analyse(tdt.train(corpus, settings), corpus, resample=False).turns
    columns = {name: found[name].to_numpy() for name in ("role", "topic", "label", "probability")}
    return turns.assign(**columns)


def switches(turns, column):
    """The share of the turns that change `column`, and the counselor's share of those."""
    later = turns[turns["session"] == turns["session"].shift()]
    changes = later[column] != turns[column].shift()[later.index]
    return changes.mean(), (later["role"][changes] == "counselor").mean()


def scores(turns):
    coded = turns[turns["gold"] != ""]
    right = (coded["label"] == coded["gold"]).to_numpy()
    found = {
        "accuracy": right.mean(),
        "calibration error": calibration_error(right, coded["probability"].to_numpy()),
        "NMI": normalized_mutual_info_score(coded["gold"], coded["label"]),
    }
    for prefix, column in (("", "label"), ("coded ", "gold")):
        found[f"{prefix}switch rate"], found[f"{prefix}counselor's share"] = switches(coded, column)
    return found


def show(title, measure, keys, number=DRAWS):
    """A row for each key, of the mean that `measure(name, turns)` gives over each study's draws."""
    means = [
        pd.DataFrame([measure(name, x) for x in draws(name)[:number]]).mean() for name in STUDIES
    ]
    for key in keys:
        row(f"{title}: {key}", *(f"{mean[key]:.3f}" for mean in means))


def without_labels(turns):
    return turns.drop(columns="labels")


def codebook_of(name):
    return public(f"codebooks/{name}.csv")


def labels():
    keys = ["accuracy", "calibration error", "counselor's share", "coded counselor's share"]
    show("labels", lambda _, turns: scores(tracked(turns)), keys)


def codebook(*overrides):
    def measure(name, turns):
        return scores(tracked(without_labels(turns), f"codebook={codebook_of(name)}", *overrides))

    show(
        " ".join(["codebook", *overrides]),
        measure,
        ["accuracy", "calibration error"],
        SLOW_DRAWS if overrides else DRAWS,
    )


def encoder():
    codebook(f"encoder={MINILM}")


def discovery():
    def measure(_, turns):
        first, sessions = tracked(without_labels(turns)), turns["session"].unique()
        left_out = np.random.default_rng(1).choice(sessions, len(sessions) // 10, replace=False)
        kept = ~turns["session"].isin(left_out)
        second = tracked(without_labels(turns[kept]), "seed=1")
        return scores(first) | {"ARI": adjusted_rand_score(first["label"][kept], second["label"])}

    show("discovery", measure, ["NMI", "ARI", "switch rate", "coded switch rate"])
    for number in (10, 40):
        found = scores(tracked(without_labels(draws("annomi")[0]), f"model.latent_topics={number}"))
        row(f"discovery of up to {number}: switch rate", f"{found['switch rate']:.3f}")


def bertopic():
    from benchmarks.bertopic_script import topics_of

    def measure(_, turns):
        found, coded = topics_of(turns["text"].tolist()), (turns["gold"] != "").to_numpy()
        return {"NMI": normalized_mutual_info_score(turns["gold"][coded], found[coded])}

    show("BERTopic", measure, ["NMI"], SLOW_DRAWS)


def lacking():
    """Three of a study's themes are left out of its codebook. Their talk should become Other."""

    def measure(name, turns):
        themes, present = pd.read_csv(codebook_of(name)), sorted(set(turns["gold"]) - {"", "Other"})
        left_out = np.random.default_rng(len(turns)).choice(present, 3, replace=False)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "codebook.csv"
            themes[~themes["label"].isin(left_out)].to_csv(path, index=False)
            found = tracked(without_labels(turns), f"codebook={path}")
        found = found[(found["topic"] != "Meaningless talk") & found["gold"].isin(present)]
        other = (found["topic"] == "Other").groupby(found["gold"].isin(left_out)).mean()
        return {"left-out talk that is Other": other[True], "the rest that is Other": other[False]}

    show(
        "three themes left out", measure, ["left-out talk that is Other", "the rest that is Other"]
    )


if __name__ == "__main__":
    parts = (labels, codebook, encoder, lacking, discovery, bertopic)
    row("", *STUDIES)
    for chosen in sys.argv[1:] or [part.__name__ for part in parts]:
        try:
            globals()[chosen]()
        except (FileNotFoundError, ImportError) as absent:
            print(f"{chosen} skipped: {absent}")
