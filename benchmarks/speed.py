"""Speed on a CPU: python -m benchmarks.speed [PART ...] [--against CHECKOUT]

Each part prints rows of the tables in docs/speed.md. Times drift between runs, so both sides of a
row are measured together and only their ratio counts. With no part, all but `scale` are run.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

import tdt_torch as tdt
from benchmarks import growth
from benchmarks.accuracy import peer_tracks
from benchmarks.common import CORES, Tomotopy, documents_of, public, row, run_python, timed
from benchmarks.corpora import paper_scale, saved
from tdt_torch.evaluation.agreement import agreement
from tdt_torch.evaluation.reference import read_reference
from tdt_torch.pipeline.analysis import assign_topics
from tdt_torch.pipeline.preparation import prepare_for
from tdt_torch.tracking.dialogue import Dialogue

HERE = Path(__file__).absolute().parents[1]
PAPER = tdt.load_settings("experiment=paper", "device=cpu")
DEFAULTS = tdt.load_settings("device=cpu")
# torch, the three libraries inside it and tomotopy each choose their own instructions.
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "TOMOTOPY_ISA": "avx2",
}


@cache
def prepared(path):
    return tdt.prepare(tdt.read_transcripts(path), PAPER)


def train_py(scratch, *arguments, checkout=HERE):
    """The seconds, peak gigabytes and metrics of a fresh process of that checkout's train.py."""
    run = Path(tempfile.mkdtemp(dir=scratch))
    common = "device=cpu", f"hydra.run.dir={run}", f"cache={scratch}"
    cost = run_python(checkout / "train.py", *arguments, *common)
    return *cost, json.loads((run / "metrics.json").read_text())


@cache
def papers_run(scratch):
    return train_py(scratch, saved(scratch), "experiment=paper")


def compare(work, ours, other, target=""):
    row(work, f"{ours:.3g} s", f"{other:.3g} s", f"{other / ours:.1f}x", target)


def exact(scratch, against):
    documents, num_topics = documents_of(prepared(saved(scratch)))
    bags, path = documents.bags[documents.rows], scratch / "documents.npz"
    arrays = {name: getattr(bags, name) for name in ("data", "indices", "indptr")}
    arrays |= {name: getattr(documents, name) for name in ("sessions", "own_topics", "num_shared")}
    np.savez(path, num_topics=num_topics, **arrays)

    def seconds(checkout):
        command = [sys.executable, HERE / "benchmarks/exact_sweep.py", path]
        return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": checkout}))

    first, old, again, last = (seconds(str(one)) for one in (HERE, against, against, HERE))
    compare("an exact sweep at paper scale; 0.1.0", (first + last) / 2, (old + again) / 2, "1.4x")


def sweeps(scratch):
    import tomotopy

    peer = Tomotopy(prepared(saved(scratch)))
    # The trial of the peer's two schemes also gives it a head start, which is not counted.
    scheme = min(("COPY_MERGE", "PARTITION"), key=partial(peer.train, 4))
    # Half of its sweeps come before our run and half after, so that a drift tells less.
    swept = peer.train(75, scheme)
    ours = papers_run(scratch)[2]["seconds/fit"]
    swept += peer.train(75, scheme)
    vectors = torch.backends.cpu.get_cpu_capability()
    work = f"the paper's 150 sweeps in `train.py`, {vectors}; tomotopy, {tomotopy.isa}"
    compare(work, ours, peer.setup + swept, "3.5x" if vectors == "AVX512" else "2x")
    compare("the same, with tomotopy's set-up left out", ours, swept)


def avx2(scratch):
    command = [sys.executable, "-m", "benchmarks.speed", "sweeps", f"--scratch={scratch}"]
    printed = subprocess.check_output(command, env=os.environ | AVX2_ONLY, text=True)
    print(*printed.splitlines()[2:], sep="\n", flush=True)


def process(scratch):
    ours, size, _ = train_py(scratch, saved(scratch))
    peer, peer_size = run_python(HERE / "benchmarks/peer_script.py", saved(scratch), scratch)
    work = f"raw CSV to every output at paper scale, in {size:.2f} GB; a script, in {peer_size:.2f}"
    compare(work, ours, peer, "2x, in 1.5 GB")
    ours, size, _ = papers_run(scratch)
    compare(f"the same with `experiment=paper`, in {size:.2f} GB", ours, peer)


def small(scratch, against):
    annomi = "data=annomi", f"data.path={public('annomi/AnnoMI-simple.csv')}"
    times = [[train_py(scratch, *annomi, checkout=c)[0] for c in (HERE, against)] for _ in range(4)]
    # The first pair of runs compiles each checkout's Python files, as installing would have.
    compare("`train.py` on AnnoMI, whole process; 0.1.0", *np.median(times[1:], axis=0), "1.5x")


def convergence(scratch):
    corpus = prepared(public("dialogue/sgd-train.csv.gz"))
    peer = Tomotopy(corpus)
    seconds = peer.setup + peer.train(1000)
    goal = agreement(corpus.transcripts, peer_tracks(peer, corpus)).metrics["accuracy"]
    for number in range(1, 151):
        settings = replace(PAPER, model=replace(PAPER.model, sweeps=number))
        ours, model = timed(tdt.train, corpus, settings)
        labelling, tracks = timed(assign_topics, model, Dialogue.of(corpus, model.topics), settings)
        if agreement(corpus.transcripts, tracks).metrics["accuracy"] >= goal:
            work = f"to accuracy {goal:.3f} on sgd: {number} sweeps; tomotopy, 1,000"
            compare(work, ours + labelling, seconds)
            return
    row(f"accuracy {goal:.3f} on sgd was not reached")


def inference(scratch):
    transcripts = tdt.read_transcripts(paper_scale(0.2))
    new = tdt.read_transcripts(paper_scale(0.03, seed=1)[:10_000].assign(labels=""))
    for name, settings in (("the paper's rule", PAPER), ("the tracker", DEFAULTS)):
        corpus = tdt.prepare(transcripts, settings)
        model, peer = tdt.train(corpus, settings), Tomotopy(corpus)
        peer.train(20)
        unseen = prepare_for(model, new)
        peer.label_shares(model.topics.labels, unseen)
        ours, _ = timed(assign_topics, model, Dialogue.of(unseen, model.topics), settings)
        compare(f"topics for 10,000 unlabelled turns, by {name}; tomotopy", ours, peer.inference)


def coherence(scratch):
    import tomotopy.coherence
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    path = public("wikipedia/wikipedia-sample.jsonl.gz")
    texts = [words for words in read_reference(str(path)) if words]
    source = public("dialogue/topical_chat-train.csv.gz")
    settings = tdt.load_settings("experiment=paper", "model.latent_topics=46", "device=cpu")
    corpus = tdt.prepare(tdt.read_transcripts(source), settings)
    listed = tdt.analyse(tdt.train(corpus, settings), corpus, resample=False).topics
    known = set(itertools.chain(*texts))  # the peers refuse a word that the reference lacks
    listed = listed[listed["word"].isin(known)].groupby("topic").head(10)
    topics = listed.groupby("topic")["word"].agg(list).tolist()
    loaded = tomotopy.utils.Corpus()
    for words in texts:
        loaded.add_doc(words)

    def with_tomotopy():
        targets = set(itertools.chain(*topics))
        scorer = tomotopy.coherence.Coherence(loaded, "c_v", targets=targets)
        return [scorer.get_score(words) for words in topics]

    def with_gensim():
        options = {"topics": topics, "texts": texts, "processes": CORES}
        return CoherenceModel(**options, dictionary=Dictionary(topics)).get_coherence_per_topic()

    ours = statistics.median(timed(tdt.coherence, topics, texts, device="cpu")[0] for _ in range(3))
    work = f"C_V, {len(topics)} topics, {sum(map(len, texts)) / 1e6:.1f} million tokens"
    compare(f"{work}; tomotopy", ours, timed(with_tomotopy)[0])
    compare(f"{work}; gensim", ours, timed(with_gensim)[0])


def startup(scratch):
    mistake = ["model.alpah=1", f"hydra.run.dir={scratch}/none"]
    for work, arguments, status in (("`--help`", ["--help"], 0), ("a config error", mistake, 2)):
        row(work, f"{run_python('train.py', *arguments, status=status)[0]:.2f} s", "", "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--against", type=Path, help="a checkout of 0.1.0, for exact and small")
    parser.add_argument("--scratch", type=Path, help="a folder that keeps the made-up corpora")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.

    print(f"{CORES} cores, {torch.get_num_threads()} threads, torch {torch.__version__}")
    row("work", "ours", "against", "ratio", "target")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.scratch or Path(temporary)).absolute()
        scratch.mkdir(parents=True, exist_ok=True)
        for part in map(PARTS.get, options.parts or list(PARTS)[:-1]):
            try:
                if part not in (exact, small):
                    part(scratch)
                elif options.against and (options.against / "tdt_torch").is_dir():
                    part(scratch, options.against.absolute())
                else:
                    print(f"{part.__name__} skipped: name another checkout with --against.")
            except FileNotFoundError as absent:
                print(f"{part.__name__} skipped: {absent}")


PARTS = {
    part.__name__: part
    for part in (
        *(exact, sweeps, avx2, process, small, startup, convergence, inference, coherence),
        *(growth.labels, growth.columns, growth.features, growth.scale),
    )
}

if __name__ == "__main__":
    main()
