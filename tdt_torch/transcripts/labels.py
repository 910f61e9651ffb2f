"""Curating labels: one spelling each, the rarity cut and merging."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tdt_torch.errors import require
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.sheets import Sheet, read_sheet
from tdt_torch.transcripts.spelling import each, fold_label
from tdt_torch.transcripts.tables import Transcripts

UNKNOWN = "labels that the model lacks"
# Folded names of the product's topics.
_RESERVED = re.compile(r"other|meaninglesstalk|alltopics|topic\d+")


def curate_labels(
    transcripts: Transcripts, options: LabelOptions
) -> tuple[Transcripts, dict[str, str]]:
    """Drop rare labels and merge the rest.

    The dict takes each kept label's folded spelling to its final name, for `adopt_labels`.
    """
    merges = _read_merges(Path(options.merge).expanduser()) if options.merge else {}
    transcripts = _split_stray_commas(transcripts, {*merges, *map(fold_label, merges.values())})
    label_sets = transcripts.sessions["labels"]
    spelling = commonest_spellings(label for labels in label_sets for label in labels)
    merged = {key: merges.get(key, label) for key, label in spelling.items()}
    final = {key: _unreserved(label) for key, label in merged.items()}
    # The merge table spells a label that it merges others into.
    targets = {fold_label(label): _unreserved(label) for label in merges.values()}
    final = {key: targets.get(fold_label(merged[key]), label) for key, label in final.items()}

    counted_as = final if options.merge_first else spelling
    keys = {label: fold_label(label) for labels in label_sets for label in labels}
    sessions = Counter(
        name for labels in label_sets for name in {counted_as[keys[label]] for label in labels}
    )
    renames = {
        key: label
        for key, label in final.items()
        if sessions[counted_as[key]] / len(label_sets) >= options.min_share
    }
    require(
        bool(renames) or not spelling,
        f"labels.min_share={options.min_share} drops every label: the commonest is in "
        f"{max(sessions.values(), default=0)} of {len(label_sets)} sessions. Lower it.",
    )
    # New transcripts and a coder may use names that these sessions' labels do not.
    kept = set(renames.values())
    for key, label in [*merges.items(), *((fold_label(label), label) for label in sorted(kept))]:
        name = targets.get(fold_label(label), label)
        if key not in spelling and name in kept:
            renames[key] = name
    gold = {key: targets[fold_label(label)] for key, label in merges.items()} | final | renames
    return _renamed(transcripts, renames, gold, "rare labels"), renames


def adopt_labels(
    transcripts: Transcripts, renames: dict[str, str], reason: str = UNKNOWN
) -> Transcripts:
    """Give transcripts a trained model's labels, or a codebook's. Others go, for that reason."""
    transcripts = _split_stray_commas(transcripts, renames)
    return _renamed(transcripts, renames, renames, reason)


def unused_merges(labels: Iterable[str], options: LabelOptions) -> list[str]:
    """The labels that the merge table merges and no session has: perhaps misspelt."""
    if not options.merge:
        return []
    sheet = _merge_sheet(Path(options.merge).expanduser())
    used = {"", *map(fold_label, [*labels, *sheet.cells("merge_into")])}
    return [label for label in sheet.cells("merge_from") if fold_label(label) not in used]


def commonest_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each folded label's commonest spelling, or among equals the first."""
    spelling: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        spelling.setdefault(fold_label(label), label)
    return spelling


def _split_stray_commas(transcripts: Transcripts, known: Container[str]) -> Transcripts:
    """An unknown `Sleep, Work` is a slip for two labels if each is known, or commoner than it."""
    label_sets = transcripts.sessions["labels"]
    written = [label for labels in label_sets for label in labels]
    if not any("," in label for label in written):
        return transcripts
    uses, spelling = Counter(map(fold_label, written)), commonest_spellings(written)
    slips = {
        label: [spelling.get(fold_label(part), part.strip()) for part in label.split(",")]
        for key, label in spelling.items()
        if "," in label
        and key not in known
        and all(part in known or uses[part] > uses[key] for part in key.split(","))
    }
    if not slips:
        return transcripts
    split = [tuple(part for x in labels for part in slips.get(x, [x])) for labels in label_sets]
    left_out = transcripts.left_out | {"labels with a stray comma (kept, as several)": len(slips)}
    return replace(
        transcripts, sessions=transcripts.sessions.assign(labels=split), left_out=left_out
    )


def is_reserved(label: str) -> bool:
    """Whether the outputs use this name for a topic of their own."""
    return bool(_RESERVED.fullmatch(fold_label(label)))


def _unreserved(label: str) -> str:
    return f"{label} (label)" if is_reserved(label) else label


def _renamed(
    transcripts: Transcripts, renames: dict[str, str], gold: dict[str, str], reason: str
) -> Transcripts:
    label_sets = transcripts.sessions["labels"]
    keys = {label: fold_label(label) for labels in label_sets for label in labels}
    names = {label: renames[key] for label, key in keys.items() if key in renames}
    renamed = [tuple(sorted({names[x] for x in labels if x in names})) for labels in label_sets]

    # A label keeps its own kind. A new one takes the commonest kind of those merged into it.
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for label, name in names.items():
        weight = len(names) if keys[label] == fold_label(name) else 1
        votes[name][transcripts.label_kinds.get(label, "label")] += weight
    kinds = {name: votes[name].most_common(1)[0][0] for name in sorted(votes)}

    topics = transcripts.turns["gold"].to_numpy(dtype=object)
    gold = commonest_spellings(pd.unique(topics)) | gold
    dropped = Counter({reason: len(set(keys.values()) - renames.keys())})
    return replace(
        transcripts,
        turns=transcripts.turns.assign(gold=each(topics, lambda topic: gold[fold_label(topic)])),
        sessions=transcripts.sessions.assign(labels=renamed),
        label_kinds=kinds,
        left_out=dict(Counter(transcripts.left_out) + dropped),
    )


def _merge_sheet(path: Path) -> Sheet:
    return read_sheet(path, DataOptions(), "merges", "`label` and `merge_into`")


def _read_merges(path: Path) -> dict[str, str]:
    """Each folded label's topmost parent."""
    sheet = _merge_sheet(path)
    parents: dict[str, str] = {}
    rows: dict[str, int] = {}
    pairs = list(zip(sheet.cells("merge_from"), sheet.cells("merge_into"), strict=True))
    spelling = commonest_spellings(parent for _, parent in pairs)
    for row, (label, parent) in enumerate(pairs):
        key, parent = fold_label(label), spelling[fold_label(parent)]
        if key and parent:
            require(
                parents.setdefault(key, parent) == parent,
                f"{sheet.place(row)}: merges a label into a second, different one. Keep one.",
            )
            rows[key] = row
    tops = {}
    for key, top in parents.items():
        seen = {key}
        while (above := parents.get(fold_label(top), top)) != top:
            require(
                fold_label(top) not in seen,
                f"{sheet.place(rows[key])}: these merges go round in a circle. Remove one.",
            )
            seen.add(fold_label(top))
            top = above
        tops[key] = top
    return tops
