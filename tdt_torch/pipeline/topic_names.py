"""Naming and merging a model's topics after it is trained."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from tdt_torch.csv_files import from_spreadsheet_text
from tdt_torch.errors import InputError, require
from tdt_torch.pipeline.model import Model
from tdt_torch.plda.topics import Topics
from tdt_torch.statistics.measures import ALL_TOPICS, posterior_paths
from tdt_torch.tracking.tracks import MEANINGLESS, OTHER, Tracks
from tdt_torch.transcripts.labels import unused_merges
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.sheets import read_sheet
from tdt_torch.transcripts.spelling import each, fold_label
from tdt_torch.transcripts.tables import Transcripts

SET_ASIDE = "Other (set aside)"  # the `label` of a topic that the user names Other


@dataclass(frozen=True)
class NamedTopics(Topics):
    """Topics whose discovered ones have the user's names."""

    discovered: tuple[str, ...] = ()

    @property
    def latent_names(self) -> list[str]:
        return list(self.discovered)


@dataclass(frozen=True)
class Naming:
    """A model's topics before and after. Topics that get the same name become one."""

    before: Topics
    after: Topics
    names: dict[str, str]  # for every label and discovered topic, its name afterwards

    def of_model(self, model: Model) -> Model:
        """The model as the outputs describe it. It has no tracker, which knows no names."""
        word_topic = torch.from_numpy(self.merging.T @ model.word_topic.numpy())
        kinds = {self.names[label]: model.label_kinds[label] for label in self.before.labels[::-1]}
        return replace(
            model, topics=self.after, word_topic=word_topic, label_kinds=kinds, tracker=None
        )

    def of_tracks(self, tracks: Tracks) -> Tracks:
        """The same turns in the named topics. Those of a topic named Other become Other."""
        if self.after is self.before:
            return tracks
        labels = self.after.tracked
        label = np.array([labels.index(self.names[name]) for name in tracks.labels])
        # A merged topic is also right in the draws that fall on another of its members.
        drawn, own = posterior_paths(tracks), label[tracks.label]
        members = (np.append(label, [-1, -1])[drawn] == own) & (drawn != tracks.label)
        topic = np.where(np.array(labels)[label] == SET_ASIDE, len(labels), label)
        topic = np.append(topic, [len(labels), len(labels) + 1]).astype(np.int32)
        return Tracks(
            labels=labels,
            label=own,
            probability=np.minimum(tracks.probability + members.mean(axis=0), 1),
            off_label=tracks.off_label | (topic[tracks.label] == len(labels)),
            contentful=tracks.contentful,
            session_shares=tracks.session_shares @ _sums(label, len(labels)),
            draws=None if tracks.draws is None else topic[tracks.draws],
        )

    def of_transcripts(self, transcripts: Transcripts) -> Transcripts:
        """The same transcripts, with the new names in their session labels and `gold` column."""
        spellings = self.spellings

        def renamed(label: str) -> str:
            return spellings.get(fold_label(label), label)

        labels = [tuple(sorted(set(map(renamed, old)))) for old in transcripts.sessions["labels"]]
        gold = each(transcripts.turns["gold"].to_numpy(object), renamed)
        sessions = transcripts.sessions.assign(labels=labels)
        return replace(transcripts, turns=transcripts.turns.assign(gold=gold), sessions=sessions)

    @property
    def spellings(self) -> dict[str, str]:
        """Each tracked topic's name afterwards, by the folded form of that or of its old name."""
        old = {fold_label(name): self.names[name] for name in self.before.tracked}
        return old | {fold_label(name): name for name in self.after.tracked}

    @property
    def merging(self) -> csr_array:
        """[num_topics before, num_topics after]: which topic each goes into."""
        before, after = self.before, self.after
        latent = [after.latent_names.index(self.names[name]) for name in before.latent_names]
        labels = np.array([[after.labels.index(self.names[name]) for name in before.labels]], int)
        return _sums(np.append(latent, after.topic_slots(labels)).astype(int), len(after))


def read_naming(path: str | None, topics: Topics) -> Naming:
    """The naming in a table of `topic, name`. Without a table, every topic keeps its name."""
    names = {name: name for name in [*topics.latent_names, *topics.labels]}
    if not path:
        return Naming(topics, topics, names)
    names |= _given_names(Path(path).expanduser(), list(names))
    spelling = {fold_label(name): name for name in reversed(names.values())}
    spelling[fold_label(OTHER)] = SET_ASIDE
    names = {old: spelling[fold_label(name)] for old, name in names.items()}
    discovered, labels = (
        tuple(dict.fromkeys(names[name] for name in group))
        for group in (topics.latent_names, topics.labels)
    )
    shared = sorted(set(discovered) & set(labels))
    require(
        not shared,
        f"{path}: gives a discovered topic and a label the same name ({', '.join(shared)}). This "
        "model tracks only its labels, so the two cannot be merged. Name them apart.",
    )
    tracked = None if labels else len({names[name] for name in topics.tracked})
    after = NamedTopics(len(discovered), labels, topics.per_label, tracked, discovered)
    return Naming(topics, after, names)


def refuse_merged_topics(transcripts: Transcripts, options: LabelOptions) -> None:
    """`labels.merge` works on session labels, before any topic has been discovered."""
    labels = set().union(*transcripts.sessions["labels"])
    for name in unused_merges(labels, options):
        require(
            not re.fullmatch(r"topic\d+", fold_label(name)),
            f"{options.merge}: “{name}” is no session label, and labels.merge joins only those. "
            "To name or merge discovered topics, run tdt evaluate RUN topic_names=TABLE.",
        )


def _given_names(path: Path, topics: list[str]) -> dict[str, str]:
    require(path.is_file(), f"{path}: no such file. Check topic_names.")
    sheet = read_sheet(path, DataOptions(), "names", "`topic` and `name`")
    known = {fold_label(topic): topic for topic in topics}
    given: dict[str, str] = {}
    cells = (map(from_spreadsheet_text, sheet.cells(column)) for column in ("topic", "name"))
    for row, (cell, name) in enumerate(zip(*cells, strict=True)):
        if not name:
            continue
        key, place = fold_label(cell), sheet.place(row)
        topic = known.get(key) or known.get(f"topic{key.removesuffix('.0')}")
        if topic is None:
            raise InputError(f"{place}: “{cell}” is no topic of this run. topics.csv lists them.")
        require(
            fold_label(name) not in map(fold_label, (MEANINGLESS, ALL_TOPICS)),
            f"{place}: the outputs keep the name “{name}” for themselves. Choose another, or "
            f"{OTHER} to set the topic aside.",
        )
        require(
            fold_label(given.setdefault(topic, name)) == fold_label(name),
            f"{place}: gives “{topic}” a second name. Keep one.",
        )
    require(bool(given), f"{path}: names no topic. Fill in its `name` column.")
    return given


def _sums(targets: np.ndarray, size: int) -> csr_array:
    rows = np.arange(len(targets))
    return csr_array((np.ones(len(rows), np.float32), (rows, targets)), (len(rows), size))
