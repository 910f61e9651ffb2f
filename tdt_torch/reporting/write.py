"""Writing a run's folder."""

import json
from pathlib import Path

from tdt_torch.atomic import atomically
from tdt_torch.csv_files import write_csv
from tdt_torch.errors import require
from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.board import log_results
from tdt_torch.reporting.figures import draw
from tdt_torch.reporting.report import render_report
from tdt_torch.reporting.tables import tables
from tdt_torch.stopwatch import Stopwatch

METRICS = "metrics.json"  # written last, so it marks a finished run


def write_results(results: Results, folder: str | Path, stopwatch: Stopwatch | None = None) -> None:
    """The tables, figures, report, TensorBoard logs and metrics: everything but the model."""
    folder, stopwatch = Path(folder), stopwatch or Stopwatch()
    require(
        not (folder / METRICS).exists(), f"{folder}: holds a finished run. Name another folder."
    )
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    with stopwatch("tables"):
        for name, table in tables(results):
            write_csv(table, folder / f"{name}.csv")
        (folder / "settings.json").write_text(json.dumps(results.settings, indent=1))
    with stopwatch("figures"):
        pictures = draw(results)
        for name, picture in pictures.items():
            (folder / "figures" / f"{name}.png").write_bytes(picture.png)
            if picture.pdf:
                (folder / "figures" / f"{name}.pdf").write_bytes(picture.pdf)
    if results.statistics:
        with stopwatch("report"), atomically(folder / "report.html") as draft:
            draft.write_text(render_report(results, results.statistics, pictures), "utf-8")
    metrics = results.metrics | stopwatch.metrics()
    log_results(results, pictures, metrics, folder / "tensorboard")
    with atomically(folder / METRICS) as draft:
        draft.write_text(json.dumps(metrics, indent=1))
