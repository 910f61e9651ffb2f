"""A codebook: a researcher's own themes, each with a name and perhaps a description."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from tdt_torch.csv_files import from_spreadsheet_text
from tdt_torch.errors import require
from tdt_torch.transcripts.labels import adopt_labels, is_reserved
from tdt_torch.transcripts.options import BUNDLED_CODEBOOK, DataOptions
from tdt_torch.transcripts.sheets import read_sheet
from tdt_torch.transcripts.spelling import fold_label
from tdt_torch.transcripts.tables import Transcripts

log = logging.getLogger(__name__)

THERAPY = Path(__file__).parent / "sample" / "therapy_codebook.csv"
NO_THEME = "labels that are no theme of the codebook"
MAX_THEMES = 1_000


@dataclass(frozen=True)
class Codebook:
    """The themes, and the setting that named their table."""

    source: str
    descriptions: dict[str, str]  # by the theme's name


def codebook_file(source: str) -> Path:
    """The table that the `codebook` setting names."""
    return THERAPY if source == BUNDLED_CODEBOOK else Path(source).expanduser()


def read_codebook(source: str) -> Codebook:
    """The themes in a table of `label, description`, or the bundled ones for "therapy"."""
    path = codebook_file(source)
    require(path.is_file(), f"{path}: no such file. Name a table, or codebook={BUNDLED_CODEBOOK}.")
    sheet = read_sheet(path, DataOptions(), "codebook", "`label` and `description`")
    spellings: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    cells = (map(from_spreadsheet_text, sheet.cells(what)) for what in ("label", "description"))
    for row, (name, description) in enumerate(zip(*cells, strict=True)):
        place, key = sheet.place(row), fold_label(name)
        require(bool(key or not description), f"{place}: has a description and no theme. Name it.")
        if key == "other":
            log.info(
                "%s: Other is always a topic, for talk on no theme, so it needs no row.", place
            )
        elif key.strip("`-:"):  # Text from a chat has fences and rules such as `---`.
            require(not is_reserved(name), f"{place}: the outputs keep this name. Choose another.")
            # A theme may take several rows, as where each holds one example.
            name = spellings.setdefault(key, name)
            descriptions[name] = f"{descriptions.get(name, '')} {description}".strip()
    require(bool(descriptions), f"{path}: holds no theme. List them under `label`.")
    require(len(descriptions) <= MAX_THEMES, f"{path}: has over {MAX_THEMES:,} themes. Merge some.")
    return Codebook(source, descriptions)


def adopt_themes(
    transcripts: Transcripts, renames: dict[str, str], codebook: Codebook
) -> tuple[Transcripts, dict[str, str]]:
    """Make the themes the only labels. Takes and returns what `curate_labels` does."""
    themes = {fold_label(name): name for name in codebook.descriptions}
    merged = {
        key: themes[fold_label(to)] for key, to in renames.items() if fold_label(to) in themes
    }
    adopted = adopt_labels(transcripts, themes, NO_THEME)
    kinds = dict.fromkeys(sorted(codebook.descriptions), "theme")
    return replace(adopted, label_kinds=kinds), merged | themes
