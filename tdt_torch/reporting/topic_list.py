"""The tracked topics as the figures and the report present them."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

import numpy as np

from tdt_torch.pipeline.results import Results
from tdt_torch.tracking.tracks import MEANINGLESS, OTHER

WORDS_IN_A_NAME = 2
NUMBERED = re.compile(r"Topic \d+")


@dataclass(frozen=True)
class TopicList:
    """Every mapping is by a topic's name in turns.csv."""

    ranked: list[str]  # The commonest come first, and Other and Meaningless talk come last.
    position: dict[str, int]  # This is the topic's place in `Tracks.names`.
    turns: dict[str, int]
    words: dict[str, list[str]]
    shown: dict[str, str]  # A discovered topic with no name yet is shown with its first words.

    @classmethod
    def of(cls, results: Results) -> Self:
        """The topics of these results."""
        names, model = results.tracks.names, results.model_topics
        listed: dict[str, list[str]] = {}
        for topic, word in zip(*results.topics[["topic", "word"]].to_numpy().T, strict=True):
            listed.setdefault(topic, []).append(word)
        # A label can have several topics, and then their words take turns.
        lists: dict[str, list[list[str]]] = {name: [] for name in names}
        for topic, owner in zip(model.names, model.tracked_of_topic, strict=True):
            if owner >= 0:
                lists[names[owner]].append(listed.get(topic, []))
        words = {
            name: list(dict.fromkeys(word for row in zip_longest(*own) for word in row if word))
            for name, own in lists.items()
        }
        words[OTHER] = results.other_words
        unnamed = set() if model.labels else set(filter(NUMBERED.fullmatch, names))
        shown = {
            name: f"{name} ({', '.join(words[name][:WORDS_IN_A_NAME])})"
            if name in unnamed and words[name]
            else name
            for name in names
        }
        order = np.argsort(-results.topic_turns[:-2], kind="stable")
        return cls(
            ranked=[*(names[at] for at in order), OTHER, MEANINGLESS],
            position={name: at for at, name in enumerate(names)},
            turns=dict(zip(names, results.topic_turns.tolist(), strict=True)),
            words=words,
            shown=shown,
        )

    def with_words(self, sentence: str) -> str:
        """The sentence with each quoted topic as it is shown."""
        return re.sub(r"(?<=“)[^“”]*(?=”)", lambda name: self.shown.get(name[0], name[0]), sentence)

    def link(
        self, show: str, source: str | None = None, target: str | None = None, **narrowed: Any
    ) -> str:
        """The report's address for the turns on `target` that come after `source`.

        `show` is `topic`, `reply`, `stay`, `switch` or `followed`. A `role` narrows the turns to
        its own, and a `group`, by its position, to those of its sessions.
        """
        topics = {"from": self.position.get(source or ""), "to": self.position.get(target or "")}
        query = {"show": show} | narrowed | topics
        # The values are numbers and fixed words, so none needs escaping.
        return "#" + "&".join(f"{key}={at}" for key, at in query.items() if at is not None)

    def measure_link(self, row: Any, **narrowed: Any) -> str:
        """The address of the turns that a row's `measure`, `role` and `topic` count."""
        if row["measure"] == "share":
            return self.link("topic", target=row["topic"], **narrowed)
        if row["measure"] in ("stay", "switch"):
            return self.link(row["measure"], source=row["topic"], role=row["role"], **narrowed)
        return self.link("followed", target=row["topic"], role=row["role"], **narrowed)
