"""Writing a run's folder."""

import json
from pathlib import Path

from tdt_torch.atomic import atomically
from tdt_torch.csv_files import write_csv
from tdt_torch.errors import require
from tdt_torch.pipeline.results import Results
from tdt_torch.reporting.board import log_results
from tdt_torch.reporting.drawing.printing import Picture, as_picture
from tdt_torch.reporting.drawing.shapes import unlinked
from tdt_torch.reporting.drawing.svg import as_svg
from tdt_torch.reporting.figures.figure import Figure
from tdt_torch.reporting.figures.gallery import draw
from tdt_torch.reporting.report.page import render_report
from tdt_torch.reporting.tables import tables
from tdt_torch.reporting.topic_list import TopicList
from tdt_torch.stopwatch import Stopwatch

METRICS = "metrics.json"  # It is written last, so it marks a finished run.


def write_results(results: Results, folder: str | Path, stopwatch: Stopwatch | None = None) -> None:
    """Write the tables, figures, report, TensorBoard logs and metrics into `folder`."""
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
        topics = TopicList.of(results)
        figures = draw(results, topics)
        pictures = {figure.name: _write_figure(figure, folder / "figures") for figure in figures}
    if results.statistics:
        with stopwatch("report"), atomically(folder / "report.html") as draft:
            page = render_report(results, results.statistics, topics, figures)
            with draft.open("w", encoding="utf-8", errors="replace") as file:
                file.writelines(page)
    metrics = results.metrics | stopwatch.metrics()
    log_results(results, pictures, metrics, folder / "tensorboard")
    with atomically(folder / METRICS) as draft:
        draft.write_text(json.dumps(metrics, indent=1))


def _write_figure(figure: Figure, folder: Path) -> Picture:
    picture, path = as_picture(figure.drawing, figure.title), folder / figure.name
    path.with_suffix(".png").write_bytes(picture.png)
    path.with_suffix(".pdf").write_bytes(picture.pdf)
    still = figure.drawing._replace(shapes=unlinked(figure.drawing.shapes))
    path.with_suffix(".svg").write_text(as_svg(still, figure.title), "utf-8")
    return picture
