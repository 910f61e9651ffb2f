"""Which column is which, by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.spelling import fold

# The likeliest name comes first, and wins where a table has several.
_USUAL = {
    "session": "session session_id session_number session_no session_name transcript_id "
    "conversation_id conv_id dialogue_id dialog_id interview_id file_name file conversation",
    "speaker": "speaker speaker_name speaker_id speaker_label interlocutor role who type name",
    "text": "text utterance_text utterance turn_text speech content message transcript "
    "transcription sentence value",
    "turn": "turn turn_number turn_no turn_id turn_index utterance_id utterance_number "
    "utterance_no utterance_index line_number",
    "start": "start start_time start_seconds timestamp time begin onset",
    "gold": "gold gold_topic gold_label",
    "annotator": "annotator_id annotator coder_id coder rater_id rater",
    "labels": "labels label session_labels topics topic tags themes",
    "subjects": "subjects psyc_subjects",  # not `subject`, which is often the participant
    "symptoms": "symptoms symptom",
    # In a table with a row for each session, these name the session too.
    "id": "id transcript recording participant_id name",
    "role": "role",
    "person": "speaker speaker_name name",
    "merge_from": "label from child old old_label source original",
    "merge_into": "merge_into into to parent new new_label target merged merged_label",
}


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold(name)) or name.strip()


_USUAL_KEYS = {what: [_key(name) for name in names.split()] for what, names in _USUAL.items()}


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    options: DataOptions

    def find(self, what: str) -> int | None:
        """The position of the column that holds `what`, a key of `_USUAL`."""
        chosen = self.chosen(what)
        keys = [_key(name) for name in self.names]
        if chosen and _key(chosen) in keys:
            return keys.index(_key(chosen))
        # A column that a setting gives one meaning has no other.
        settable = hasattr(self.options, f"{what}_column")
        taken = [_key(name) for name in map(self.chosen, _USUAL) if name and settable]
        usual = (key for key in _USUAL_KEYS[what] if key in keys and key not in taken)
        return next(map(keys.index, usual), None)

    def chosen(self, what: str) -> str | None:
        return getattr(self.options, f"{what}_column", None)

    def has(self, *whats: str) -> bool:
        return all(self.find(what) is not None for what in whats)

    def matches(self, what: str) -> list[int]:
        """Every column named like the one for `what`, such as `Label 1` and `Label 2`."""
        found = self.find(what)
        wanted = _USUAL_KEYS[what][:2] if found is None else [_key(self.names[found])]
        keys = (_key(name) for name in self.names)
        return [i for i, key in enumerate(keys) if i == found or key.rstrip("0123456789") in wanted]

    def label_columns(self) -> dict[int, str]:
        """The kind of label in each column that holds labels."""
        kinds = {"labels": "label", "subjects": "subject", "symptoms": "symptom"}
        return {column: kind for what, kind in kinds.items() for column in self.matches(what)}

    def is_speech(self, column: int) -> bool:
        return _key(self.names[column]) in _USUAL_KEYS["text"]

    def settings_met(self) -> frozenset[str]:
        """The settings whose column is here."""
        keys = {_key(name) for name in self.names}
        met = (what for what in _USUAL if _key(self.chosen(what) or "") in keys - {""})
        return frozenset(f"{what}_column" for what in met)

    def kind(self) -> str | None:
        """What a table with this header holds, or None if this is no header."""
        if self.has("speaker", "text"):
            return "turns"
        if self.has("person", "role"):
            return "roles"
        if self.has("merge_from", "merge_into") and not self.has("session"):
            return "merges"
        if self.has("session") or self.has("id"):
            return "sessions"
        return None
