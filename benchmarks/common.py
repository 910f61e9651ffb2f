"""What the benchmarks share: data, timing, tomotopy and a table to print."""

import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.plda.layout import Documents
from tdt_torch.plda.topics import Topics
from tdt_torch.tracking.dialogue import Dialogue

SHARED = Path(os.environ.get("TDT_SHARED", "../shared"))  # public corpora; see docs/accuracy.md
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def public(name):
    path = SHARED / "data" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is absent. Set TDT_SHARED to the folder that holds data/.")
    return path


def annomi_themes():
    """The coded sessions as a table of turns, each session labelled with its themes."""
    talk, themes = (
        pd.read_csv(public(f"annomi/{name}.csv"), keep_default_na=False)
        for name in ("AnnoMI-simple", "themes")
    )
    talk = talk.rename(columns={"transcript_id": "session", "utterance_id": "first_turn"})
    talk = talk[talk["session"].isin(themes["session"])].merge(themes, how="left")
    labels = themes[themes["theme"] != "Other"].groupby("session")["theme"].agg(set)
    columns = ["session", "interlocutor", "utterance_text", "mi_quality"]
    return talk[columns].assign(gold=talk["theme"].ffill(), labels=talk["session"].map(labels))


def dialogue(name, part="train"):
    return pd.read_csv(public(f"dialogue/{name}-{part}.csv.gz"), keep_default_na=False)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def run_python(*arguments, status=0):
    """Seconds and peak gigabytes of a fresh process."""
    # Through a small go-between, since a child starts with its parent's high-water mark.
    measure = (
        "import resource, subprocess, sys;"
        "status = subprocess.call(sys.argv[1:], stdout=-3, stderr=-3);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    command = [sys.executable, "-S", "-c", measure, sys.executable, *map(str, arguments)]
    seconds, done = timed(subprocess.run, command, capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(f"{arguments} ended with status {done.returncode}.")
    return seconds, int(done.stdout) * 1024 / 1e9


def documents_of(corpus, num_latent=20):
    """The turns that a fit takes, and the number of topics."""
    topics = Topics(num_latent, tuple(sorted(corpus.transcripts.label_kinds)))
    dialogue = Dialogue.of(corpus, topics)
    own_topics = topics.topic_slots(dialogue.label_slots)
    documents = Documents(corpus.bags, dialogue.sessions, own_topics, num_latent)
    return documents.select(np.flatnonzero(corpus.contentful)), len(topics)


def word_lists(corpus):
    bags = corpus.bags
    words = np.repeat(
        np.array(corpus.vocabulary.words, object)[bags.indices], bags.data.astype(int)
    )
    return [part.tolist() for part in np.split(words, bags.sum(axis=1).astype(int).cumsum()[:-1])]


class Tomotopy:
    """tomotopy's PLDA on the same words and labels, with fixed priors."""

    def __init__(self, corpus, latent_topics=20, alpha=0.01, seed=0):
        import tomotopy

        warnings.filterwarnings("ignore", "The training result may differ")
        self.schemes, self.turns = tomotopy.ParallelScheme, word_lists(corpus)
        self.model = tomotopy.PLDAModel(
            latent_topics=latent_topics, alpha=alpha, eta=0.01, seed=seed
        )
        self.model.optim_interval = 0  # learning the priors would more than double its time
        labels = corpus.transcripts.sessions["labels"].to_numpy()[
            corpus.transcripts.turns["session"]
        ]
        self.rows = [row for row, words in enumerate(self.turns) if len(words) >= 2]
        self.setup, _ = timed(self._add, labels)

    def _add(self, labels):
        for row in self.rows:
            self.model.add_doc(self.turns[row], list(labels[row]))
        self.model.train(0)

    def train(self, sweeps, scheme="COPY_MERGE"):
        return timed(self.model.train, sweeps, workers=CORES, parallel=self.schemes[scheme])[0]

    def label_shares(self, labels, new=None):
        """[num_turns, num_labels]: as fitted, or inferred for the turns of a new corpus."""
        if new is None:
            rows, size = self.rows, len(self.turns)
            shares = np.array([document.get_topic_dist() for document in self.model.docs])
        else:
            turns = word_lists(new)
            known = set(self.model.used_vocabs)
            rows, size = (
                [row for row, words in enumerate(turns) if known.intersection(words)],
                len(turns),
            )
            documents = [self.model.make_doc(turns[row]) for row in rows]
            self.inference, (shares, _) = timed(self.model.infer, documents, workers=CORES)
        own = list(self.model.topic_label_dict)
        table = np.zeros((size, len(labels)))
        table[rows] = np.array(shares)[:, [own.index(label) for label in labels]]
        return table


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
