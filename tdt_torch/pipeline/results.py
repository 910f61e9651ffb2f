"""Everything that an analysis found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tdt_torch.evaluation.topic_scores import TopicScores
from tdt_torch.pipeline.options import OutputOptions
from tdt_torch.plda.topics import Topics
from tdt_torch.statistics.moves import speaker_names
from tdt_torch.statistics.patterns import Statistics
from tdt_torch.tracking.tracks import Tracks
from tdt_torch.transcripts.tables import ROLES, Transcripts


@dataclass(frozen=True)
class Results:
    settings: dict[str, Any]  # by dotted key, without those that can name a person
    output: OutputOptions
    transcripts: Transcripts
    model_topics: Topics
    topics: pd.DataFrame  # as topics.csv
    scores: TopicScores
    proportions: csr_array  # [num_turns, num_topics]
    tracks: Tracks
    discovered: np.ndarray  # [num_turns], the leading latent topic of an Other turn, or -1
    other_words: list[str]  # those that most set the talk in Other apart
    descriptions: dict[str, str]  # of a codebook's themes
    notices: list[str]  # on topics that cannot be told apart, and themes that never occur
    session_transitions: pd.DataFrame
    transitions: pd.DataFrame  # as transitions.csv
    statistics: Statistics | None
    confusion: pd.DataFrame | None
    agreement: pd.DataFrame | None  # with a coded sheet, as agreement.csv
    metrics: dict[str, Any]

    @cached_property
    def turns(self) -> pd.DataFrame:
        """As turns.csv: a row for each turn, in the input's order."""
        source, tracks, coded = self.transcripts.turns, self.tracks, pd.Categorical.from_codes
        table = pd.DataFrame(
            {
                "session": self.session_ids(source["session"].to_numpy()),
                "turn": source["turn"],
                "role": coded(source["role"], ROLES),
                "topic": coded(tracks.topic, tracks.names),
                "label": coded(tracks.label, tracks.labels),
                "probability": tracks.probability.round(4),
                "discovered_topic": coded(self.discovered, self.model_topics.latent_names),
                "session_number": source["session"] + 1,
                "speaker": speaker_names(self.transcripts),
            }
        )
        if source["start"].notna().any():
            table["start"] = source["start"]
        if self.output.text:
            table["text"] = source["text"]
        return table.iloc[source["row"].argsort(kind="stable")].reset_index(drop=True)

    @cached_property
    def topic_turns(self) -> np.ndarray:
        """How many turns each of `tracks.names` has."""
        return np.bincount(self.tracks.topic, minlength=len(self.tracks.names))

    def session_ids(self, positions: np.ndarray) -> pd.Categorical:
        return pd.Categorical(self.transcripts.sessions["session"]).take(positions)
