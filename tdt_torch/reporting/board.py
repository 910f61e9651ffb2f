"""TensorBoard logs."""

import re
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.drawing.printing import Picture

CHARTED_TOPICS = 100  # This many get a chart of their own, and the table has them all.


def log_results(
    results: Results, pictures: dict[str, Picture], metrics: dict[str, Any], folder: Path
) -> None:
    """Write the pictures, the top words, the settings and the metrics into a TensorBoard folder."""
    step, names, scores = metrics["sweeps"], results.model_topics.names, results.scores.by_topic
    scores = scores.iloc[:, :2]  # More would leave the words no room.
    with SummaryWriter(folder) as writer:
        for name, picture in pictures.items():
            image = Summary.Image(
                height=picture.height, width=picture.width, encoded_image_string=picture.png
            )
            summary = Summary(value=[Summary.Value(tag=f"figures/{name}", image=image)])
            writer.file_writer.add_summary(summary, step)

        for topic, value in scores.iloc[-CHARTED_TOPICS:, 0].dropna().items():
            tag = re.sub(r"\W+", "_", f"{topic + 1} {names[topic]}")[:60]
            writer.add_scalar(f"topic_{scores.columns[0]}/{tag}", value, step)
        words = results.topics.groupby("topic")["word"].agg(" ".join)
        rows = [["topic", *scores.columns, "words"], ["---"] * (len(scores.columns) + 2)]
        for name, values in zip(names, scores.to_numpy(), strict=True):
            rows.append([_inert(name), *(f"{v:.3f}" for v in values), _inert(words.get(name, ""))])
        writer.add_text("top_words", "\n".join(f"| {' | '.join(row)} |" for row in rows), step)

        settings = {
            key: value if isinstance(value, int | float) else str(value)
            for key, value in results.settings.items()
        }
        numbers = {key: value for key, value in metrics.items() if type(value) in (int, float)}
        writer.add_hparams(settings, numbers, run_name=".", global_step=step)


def _inert(text: str) -> str:
    """The text with its marks escaped, since TensorBoard reads text as Markdown."""
    return re.sub(r"[^\w ]|_", lambda mark: f"&#{ord(mark[0])};", text)
