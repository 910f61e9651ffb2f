"""The whole job as a user would script it without this package: pandas, nltk, tomotopy and gensim.

    python benchmarks/peer_script.py TURNS.csv FOLDER

It is written to be fast, and does less than `tdt train`: no statistics, figures or report,
and one coherence measure, counted on the filtered words only.
"""

import os
import sys
import warnings
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import tomotopy
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from nltk import RegexpTokenizer, UnigramTagger

from tdt_torch.text.english import FILLERS, STOP_WORDS

CORES = os.cpu_count()


def main(path, folder):
    turns = pd.read_csv(path, keep_default_na=False)
    tokenizer = RegexpTokenizer(r"[a-z]+(?:'[a-z]+)*")
    tokens = [tokenizer.tokenize(text.lower()) for text in turns["text"]]
    lines = (files("textblob") / "en" / "en-lexicon.txt").read_text("utf-8").splitlines()
    tagger = UnigramTagger(model={row[0]: row[1] for row in map(str.split, lines) if len(row) > 1})
    turns_with = Counter(word for words in tokens for word in set(words))
    stop = STOP_WORDS | FILLERS
    kept = [
        word
        for word, tag in tagger.tag([word for word, n in turns_with.most_common() if n >= 5])
        if len(word) >= 3 and word not in stop and (tag is None or tag[:2] in ("NN", "VB", "JJ"))
    ]
    vocabulary = set(kept[100:])

    model = tomotopy.PLDAModel(latent_topics=20, topics_per_label=1, alpha=0.01, eta=0.01, seed=0)
    model.optim_interval = 0  # the paper's priors are fixed, and learning them is slow
    rows, sessions = [], {}
    for row, (words, labels, session) in enumerate(
        zip(tokens, turns["labels"], turns["session"], strict=True)
    ):
        if len(words := [word for word in words if word in vocabulary]) >= 2:
            model.add_doc(words, labels.split("; "))
            rows.append(row)
            sessions.setdefault(session, []).extend(words)
    warnings.simplefilter("ignore")
    model.train(150, workers=CORES, parallel=tomotopy.ParallelScheme.COPY_MERGE)

    labels = np.array(list(model.topic_label_dict), object)
    shares = np.array([document.get_topic_dist() for document in model.docs])
    turns["topic"] = "Meaningless talk"
    turns.loc[rows, "topic"] = labels[shares[:, : len(labels)].argmax(axis=1)]
    turns["next"] = turns.groupby("session")["topic"].shift(-1)
    turns[["session", "speaker", "topic"]].to_csv(folder / "turns.csv", index=False)
    turns.groupby(["speaker", "topic", "next"]).size().to_csv(folder / "transitions.csv")

    tops = [[word for word, _ in model.get_topic_words(k, 5)] for k in range(model.k)]
    texts = list(sessions.values())
    # By default gensim leaves a core idle.
    scorer = CoherenceModel(topics=tops, texts=texts, dictionary=Dictionary(tops), processes=CORES)
    pd.DataFrame({"words": tops, "c_v": scorer.get_coherence_per_topic()}).to_csv(
        folder / "topics.csv"
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
