"""Speed on a CPU beside the peers: python -m benchmarks.speed [PART ...]

Parts: sweeps, convergence, process, inference, coherence, labels, scale, startup, hydra, commands,
features. Times drift between runs, so only the ratios within one run count. Nothing is compiled.
"""

import itertools
import json
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import tdt_torch as tdt
from benchmarks.accuracy import peer_tracks
from benchmarks.common import CORES, Tomotopy, documents_of, public, row, run_python, timed
from benchmarks.corpora import paper_scale, saved
from tdt_torch.evaluation.agreement import agreement
from tdt_torch.evaluation.reference import read_reference
from tdt_torch.pipeline.analysis import assign_topics
from tdt_torch.pipeline.preparation import prepare_for
from tdt_torch.plda.fit import fit
from tdt_torch.tracking.dialogue import Dialogue

CPU = torch.device("cpu")
PAPER = tdt.load_settings("experiment=paper", "device=cpu")
DEFAULTS = tdt.load_settings("device=cpu")
RUNS = itertools.count()


def prepared(path, settings=PAPER):
    return tdt.prepare(tdt.read_transcripts(path), settings)


def fit_seconds(corpus, **options):
    return timed(lambda: fit(*documents_of(corpus), replace(PAPER.model, **options), 0, CPU))[0]


def command(folder, script, *overrides):
    """Seconds, gigabytes, metrics and the run's folder."""
    run = folder / f"run-{next(RUNS)}"
    cost = run_python(script, *overrides, "device=cpu", f"hydra.run.dir={run}", f"cache={folder}")
    return *cost, json.loads((run / "metrics.json").read_text()), run


def compare(work, ours, peer, target):
    row(work, f"{ours:.2f} s", f"{peer:.2f} s", f"{peer / ours:.1f}x", target)


def sweeps(folder):
    corpus = prepared(saved(folder))
    trial = Tomotopy(corpus)
    scheme = min(("COPY_MERGE", "PARTITION"), key=lambda name: trial.train(10, name))
    times = []
    for _ in range(3):
        peer = Tomotopy(corpus)
        times.append((fit_seconds(corpus), peer.setup, peer.train(150, scheme)))
    ours, setup, swept = map(statistics.median, zip(*times, strict=True))
    compare(f"150 sweeps with set-up; tomotopy {scheme}", ours, setup + swept, "2x")
    compare("the same, less tomotopy's set-up", ours, swept, "")
    compare("150 exact sweeps with set-up", fit_seconds(corpus, exact=True), setup + swept, "")


def convergence(folder):
    corpus = prepared(public("dialogue/sgd-train.csv.gz"))
    peer = Tomotopy(corpus)
    seconds = peer.setup + peer.train(1000)
    goal = agreement(corpus.transcripts, peer_tracks(peer, corpus)).metrics["accuracy"]
    for number in range(1, 151):
        settings = replace(PAPER, model=replace(PAPER.model, sweeps=number))
        ours, model = timed(tdt.train, corpus, settings)
        labelling, tracks = timed(assign_topics, model, Dialogue.of(corpus, model.topics), settings)
        if agreement(corpus.transcripts, tracks).metrics["accuracy"] >= goal:
            work = f"to accuracy {goal:.3f} on sgd: {number} sweeps against 1,000"
            compare(work, ours + labelling, seconds, "30x")
            return
    row(f"accuracy {goal:.3f} on sgd was not reached")


def process(folder):
    path, runs = saved(folder), {"peer": [], "experiment=paper": [], "defaults": []}
    for _ in range(2):
        runs["peer"].append(run_python("benchmarks/peer_script.py", path, folder))
        for name, overrides in (("experiment=paper", ["experiment=paper"]), ("defaults", [])):
            seconds, size, metrics, _ = command(folder, "train.py", path, *overrides)
            runs[name].append(
                (seconds, size, metrics["seconds/statistics"], metrics["seconds/fit"])
            )
    peer, peer_size = np.median(runs.pop("peer"), axis=0)
    for name, results in runs.items():
        seconds, size, resampling, fitting = np.median(results, axis=0)
        compare(
            f"whole process, {name} ({size:.2f} GB against {peer_size:.2f})", seconds, peer, "2x"
        )
        compare("its statistics, 1,000 resamples, against its fit", resampling, fitting, "1x")


def inference(folder):
    transcripts = tdt.read_transcripts(saved(folder))
    new = tdt.read_transcripts(paper_scale()[:10_000])
    new = replace(new, sessions=new.sessions.assign(labels=[()] * len(new.sessions)))
    for name, settings in (("the paper's rule", PAPER), ("the tracker", DEFAULTS)):
        corpus = tdt.prepare(transcripts, settings)
        model, peer = tdt.train(corpus, settings), Tomotopy(corpus)
        peer.train(50)
        unseen = prepare_for(model, new)
        peer.label_shares(model.topics.labels, unseen)
        ours, _ = timed(assign_topics, model, Dialogue.of(unseen, model.topics), settings)
        compare(f"{len(new.turns):,} unlabelled turns, {name}", ours, peer.inference, "5x")


def coherence(folder):
    import tomotopy.coherence
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    path = public("wikipedia/wikipedia-sample.jsonl.gz")
    texts = [words for words in read_reference(str(path)) if words]
    source = public("dialogue/topical_chat-train.csv.gz")
    settings = tdt.load_settings("experiment=paper", "model.latent_topics=46", "device=cpu")
    corpus = prepared(source, settings)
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
    compare(f"{work}; tomotopy", ours, timed(with_tomotopy)[0], "2x")
    compare(f"{work}; gensim", ours, timed(with_gensim)[0], "20x")
    for times in (1, 4):
        seconds, size = run_python(
            "-c",
            "import tdt_torch; from tdt_torch.evaluation.reference import read_reference as read;"
            f"documents = (d for _ in range({times}) for d in read({str(path)!r}));"
            f"tdt_torch.coherence({topics!r}, documents)",
        )
        row(
            f"the same streamed from disk {times}x, whole process",
            f"{seconds:.1f} s",
            f"{size:.2f} GB",
        )


def labels(folder):
    settings = tdt.load_settings("experiment=paper", "labels.min_share=0")  # keep the rare ones
    few, many = (prepared(saved(folder, num_labels=number), settings) for number in (34, 654))
    few, many = np.median([(fit_seconds(few), fit_seconds(many)) for _ in range(2)], axis=0)
    row(
        "654 labels against 34",
        f"{many:.1f} s",
        f"{few:.1f} s",
        f"{many / few:.2f}x the time",
        "2x",
    )


def scale(folder):
    for overrides in (["experiment=paper"], []):
        # The small run goes before and after the large one, so that a drift tells less.
        before, (large, much), after = (
            command(folder, "train.py", saved(folder, times), *overrides)[:2]
            for times in (1, 10, 1)
        )
        small, little = np.mean([before, after], axis=0)
        work = f"ten times the corpus, {overrides[0] if overrides else 'defaults'}"
        ratio = f"{large / small:.1f}x the time"
        row(work, f"{large:.0f} s, {much:.1f} GB", f"{small:.0f} s, {little:.1f} GB", ratio, "11x")


def startup(folder):
    mistake = ["model.alpah=1", f"hydra.run.dir={folder}/none"]
    for work, arguments, status in (("--help", ["--help"], 0), ("a config error", mistake, 2)):
        row(work, f"{run_python('train.py', *arguments, status=status)[0]:.2f} s", "", "", "1 s")


def hydra(folder):
    grid = ["model.latent_topics=5,20,50", "model.alpha=0.01,0.1", "seed=0,1,2", "device=cpu"]
    path, sweep = public("dialogue/sgd-train.csv.gz"), folder / "sweep"
    seconds, _ = run_python(
        "train.py", "-m", path, *grid, f"hydra.sweep.dir={sweep}", f"cache={folder}"
    )
    jobs = [json.loads(file.read_text()) for file in sorted(sweep.glob("[0-9]*/metrics.json"))]
    work = sum(job["seconds/fit"] + job["seconds/track"] for job in jobs)
    once = jobs[0]["seconds/read"] + jobs[0]["seconds/preprocess"]
    ratio = f"{(seconds - once) / work:.2f}x the time"
    row(
        f"{len(jobs)} jobs on sgd against their fitting and tracking",
        f"{seconds:.0f} s",
        f"{work:.0f} s",
        ratio,
        "1.5x",
    )


def studies(folder):
    annomi, sgd = public("annomi/AnnoMI-simple.csv"), public("dialogue/sgd-train.csv.gz")
    return {
        "the sample": [],
        "AnnoMI": ["data=annomi", f"data.path={annomi}"],
        "sgd": [f"data.path={sgd}"],
        "paper scale": [f"data.path={saved(folder)}"],
    }


def commands(folder):
    row("corpus", "train.py", "with experiment=paper", "evaluate.py", "tdt check")
    for name, overrides in studies(folder).items():
        training, _, _, run = command(folder, "train.py", *overrides)
        seconds = [
            training,
            command(folder, "train.py", "experiment=paper", *overrides)[0],
            command(folder, "evaluate.py", f"run={run}")[0],
            run_python(
                "-c", "from tdt_torch.commands.cli import main; main()", "check", *overrides
            )[0],
        ]
        row(name, *(f"{one:.1f} s" for one in seconds))


def features(folder):
    times = {}
    for name, overrides in [("warm-up", []), *studies(folder).items()]:
        times[name] = through_api(folder / f"run-{next(RUNS)}", overrides)
    del times["warm-up"]  # which paid for the imports
    row("seconds", *times)
    for step in times["sgd"]:
        row(step, *(f"{seconds[step]:.2f}" for seconds in times.values()))


def through_api(folder, overrides):
    settings, seconds = tdt.load_settings("device=cpu", *overrides), {}

    def step(function, *arguments, note="", **options):
        seconds[function.__name__ + note], result = timed(function, *arguments, **options)
        return result

    transcripts = step(tdt.read_transcripts, options=settings.data)
    halves = np.array(["A", "B"], object)[transcripts.metadata.index % 2]
    transcripts = replace(transcripts, metadata=transcripts.metadata.assign(half=halves))
    corpus = step(tdt.prepare, transcripts, settings)
    model = step(tdt.train, corpus, settings)
    results = step(tdt.analyse, model, corpus)
    step(tdt.analyse, model, corpus, replace(settings, compare_by="half"), note=", with compare_by")
    unlabelled = transcripts.sessions.assign(labels=[()] * len(halves))
    step(tdt.analyse, model, replace(transcripts, sessions=unlabelled), note=", new and unlabelled")
    holdout = replace(settings.holdout, share=0.2)
    step(tdt.cross_validate, corpus, replace(settings, holdout=holdout))
    step(tdt.write_results, results, folder)
    step(tdt.save_model, model, folder / "model")
    step(tdt.load_model, folder)
    return seconds


PARTS = [
    sweeps,
    convergence,
    process,
    inference,
    coherence,
    labels,
    scale,
    startup,
    hydra,
    commands,
    features,
]

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    chosen = [by_name[name] for name in sys.argv[1:]] or PARTS
    print(f"{CORES} cores, torch {torch.__version__}")
    row("work", "ours", "peer", "ratio", "target")
    with tempfile.TemporaryDirectory() as scratch:
        for part in chosen:
            try:
                part(Path(scratch))
            except FileNotFoundError as absent:
                print(f"{part.__name__} skipped: {absent}")
