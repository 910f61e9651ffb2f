"""Check and time the CUDA path on any machine with a GPU: python -m benchmarks.gpu

`python -m benchmarks.gpu cpu 0.05` runs the same steps on a small corpus, to try the script itself.
"""

import sys
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch
from scipy.sparse import vstack

import tdt_torch as tdt
from benchmarks.common import documents_of, row, timed
from benchmarks.corpora import paper_scale
from tdt_torch.compute.devices import choose_device
from tdt_torch.plda import memory
from tdt_torch.plda.fit import EXACT_SWEEPS, fit, start
from tdt_torch.plda.layout import tuning_for

AGREEMENT = 0.01  # the most by which two devices' counts may differ, as a part of all counts
STATE_PASSES = 4  # the floor: read and write the state once, and read it twice more for the counts


def finished(device, function, *arguments):
    """Seconds until the device is done, and the result."""

    def call():
        result = function(*arguments)
        torch.empty(1, device=device).cpu()
        return result

    return timed(call)


@contextmanager
def no_waiting(device):
    """Any wait for the GPU raises an error."""
    if device.type == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    yield
    if device.type == "cuda":
        torch.cuda.set_sync_debug_mode("default")


def bandwidth(device):
    source = torch.ones(2**28, device=device)
    target = source.clone()
    return 2 * source.nbytes / min(finished(device, target.copy_, source)[0] for _ in range(5))


def main(device, scale):
    settings, cpu = tdt.load_settings("experiment=paper"), torch.device("cpu")
    transcripts = tdt.read_transcripts(paper_scale(scale))
    documents, num_topics = documents_of(tdt.prepare(transcripts, settings))
    peak, checks = bandwidth(device), {}
    row(torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu", torch.__version__)
    row("a plain copy", f"{peak / 1e9:,.0f} GB/s")

    sweeper = start(
        documents, num_topics, settings.model, 0, device, tuning_for(device), grouping=True
    )
    for grouped in (False, True):
        sweeper.advance(20, grouped)  # records the graphs
    for name, grouped in (("exact", False), ("as fitted", True)):

        def sweeps(grouped=grouped, sweeper=sweeper):
            with no_waiting(device):
                sweeper.advance(EXACT_SWEEPS, False)
                sweeper.advance(150 - EXACT_SWEEPS, grouped)

        seconds, _ = finished(device, sweeps)
        floor = 150 * STATE_PASSES * 4 * documents.cells.sum() / peak
        row(
            f"150 sweeps once warm, {name}",
            f"{seconds:.3f} s",
            f"{floor / seconds:.0%} of bandwidth",
        )
    del sweeper, sweeps

    def fitted(documents, device, options=settings.model):
        return finished(device, lambda: fit(documents, num_topics, options, 0, device).word_topic)

    seconds, first = fitted(documents, device)
    row("the whole fit, set-up included", f"{seconds:.2f} s")
    checks["the same on every run"] = torch.equal(first, fitted(documents, device)[1])
    apart = float((first - fitted(documents, cpu)[1]).abs().sum() / first.sum())
    checks[f"within {AGREEMENT} of the CPU ({apart:.1e})"] = apart <= AGREEMENT
    with patch.object(memory, "free_on_card", lambda device: 0):
        seconds, streamed = fitted(documents, device)
    checks[f"the same when streamed ({seconds:.1f} s)"] = torch.equal(first, streamed)

    copies = 35
    bags = vstack([documents.bags[documents.rows]] * copies, format="csr")
    large = replace(documents, bags=bags, sessions=np.tile(documents.sessions, copies), rows=None)
    seconds, counts = fitted(large, device)
    tokens = bags.sum(dtype=float)
    row(f"{tokens / 1e6:.0f} million tokens", f"{seconds:.1f} s")
    checks["its counts are conserved"] = abs(counts.double().sum() / tokens - 1) < 1e-4

    settings = tdt.load_settings(f"device={device}")
    corpus = tdt.prepare(transcripts, settings)
    seconds, model = timed(tdt.train, corpus, settings)
    row("training with the tracker", f"{seconds:.2f} s")
    seconds, results = timed(tdt.analyse, model, corpus)
    row("inference, tracking, statistics and coherence", f"{seconds:.2f} s")
    on_cpu = tdt.analyse(model, corpus, replace(settings, device="cpu"), resample=False)
    checks["the CPU's topics"] = (results.tracks.topic == on_cpu.tracks.topic).mean() > 0.999
    checks["the CPU's coherence"] = np.allclose(results.scores.by_topic, on_cpu.scores.by_topic)
    for name, passed in checks.items():
        row(name, "passed" if passed else "FAILED")
    return all(checks.values())


if __name__ == "__main__":
    name, scale = sys.argv[1:] or ("cuda", 1)
    sys.exit(not main(choose_device(name), float(scale)))
