"""Time reading one corpus as a single CSV and as a folder of `SPEAKER: text` files.

    python benchmarks/reading.py

The folder must take no more than twice the CSV's time, or 5 s if that is more.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tdt_torch.transcripts.read import read_transcripts
from tdt_torch.transcripts.tables import Transcripts

TURNS_PER_SESSION = 170
WORDS_PER_TURN = 26.5  # 9 million words in 2,000 sessions


def write_corpus(folder: Path, num_sessions: int) -> tuple[Path, Path]:
    """Random words with commas and curly apostrophes, saved both ways."""
    rng = np.random.default_rng(0)
    letters = list("etaoinshrdlucmw")
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 8, 5000)]
    vocabulary = np.array([*words, *["don’t", "well,"] * 100, "is:"], dtype=object)
    table, texts = folder / "corpus.csv", folder / "texts"
    texts.mkdir()
    rows, labels = [], {}
    for session in range(num_sessions):
        labels[session] = ";".join(f"label {label}" for label in rng.choice(34, 4, replace=False))
        lengths = rng.geometric(1 / WORDS_PER_TURN, TURNS_PER_SESSION)
        speech = np.split(rng.choice(vocabulary, lengths.sum()), lengths.cumsum()[:-1])
        turns = [(("THERAPIST", "CLIENT")[i % 2], " ".join(s) + ".") for i, s in enumerate(speech)]
        lines = "".join(f"{speaker}: {text}\n\n" for speaker, text in turns)
        (texts / f"{session}.txt").write_text(lines, encoding="utf-8")
        rows += [(session, *turn, labels[session]) for turn in turns]
    pd.DataFrame(rows, columns=["session", "speaker", "text", "labels"]).to_csv(table, index=False)
    pd.Series(labels, name="labels").to_csv(texts / "labels.csv", index_label="session")
    return table, texts


def best_time(path: Path, repeats: int) -> tuple[float, Transcripts]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        transcripts = read_transcripts(path)
        times.append(time.perf_counter() - start)
    return min(times), transcripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table, texts = write_corpus(Path(folder), arguments.sessions)
        table_time, from_table = best_time(table, arguments.repeats)
        texts_time, from_texts = best_time(texts, arguments.repeats)
    pd.testing.assert_frame_equal(from_table.turns, from_texts.turns)
    num_words = sum(text.count(" ") + 1 for text in from_table.turns["text"])
    target = max(2 * table_time, 5)
    print(f"{len(from_table.turns):,} turns, {num_words:,} words, best of {arguments.repeats}")
    print(f"one CSV: {table_time:.2f} s")
    print(f"{arguments.sessions:,} text files: {texts_time:.2f} s (target {target:.2f} s)")
    raise SystemExit(texts_time > target)


if __name__ == "__main__":
    main()
