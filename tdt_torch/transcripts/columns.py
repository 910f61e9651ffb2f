"""Which column is which, by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.spelling import fold, unaccented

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
    "end": "end end_time stop_time stop",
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
    # These are the columns of a codebook, of a table of topic names and of a coding sheet.
    "label": "label theme theme_name topic topic_name code_name name category code concept labels "
    "themes topics categories codes",
    "description": "description definition descriptions definitions meaning explanation",
    "topic": "topic topic_id topic_number old_name old label theme",
    "name": "name new_name topic_name new rename merge_into names theme label",
    "excerpt": "excerpt",
}

# These are German, Dutch, Spanish, French, Italian, Portuguese, Chinese and Japanese. Accents are
# ignored. An English name wins, so that such a column beside it stays metadata.
_SESSIONS = (
    "sitzung sitzungs gespräch sessie gesprek sesión entrevista séance entretien seduta sessione "
    "colloquio sessão 会话 會話 会谈 會談 对话 對話 咨询 セッション 面接"
)
_IDS = "{} {}_id id_{} id_de_{} {}_nr {}_nummer n_{} número_{} número_de_{} {}编号 {}編號 {}番号"
_TRANSLATED = {
    "session": " ".join(_IDS.replace("{}", word) for word in _SESSIONS.split()),
    "speaker": "sprecher sprecherin spreker hablante orador locuteur intervenant interlocuteur "
    "parlante interlocutore falante locutor redner orateur oratore 说话人 說話人 说话者 发言人 "
    "發言人 发言者 讲话人 話者 話者名 話し手 発話者 発言者 rolle rol ruolo papel 角色 身份 役割",
    "text": "äußerung aeusserung aussage beitrag redebeitrag inhalt transkript transkription tekst "
    "uiting uitspraak transcriptie inhoud texto enunciado intervención transcripción contenido "
    "texte énoncé parole paroles propos verbatim contenu testo enunciato battuta trascrizione "
    "contenuto fala transcrição conteúdo 文本 内容 內容 发言 發言 发言内容 对话内容 话语 文字 "
    "テキスト 発話 発話内容 発言 発言内容 本文",
    "turn": "beurt turno tour tour_de_parole 话轮 話輪 轮次 ターン 発話番号",
    "start": "startzeit beginn zeit zeitstempel starttijd tijd inicio tiempo début temps inizio "
    "tempo 开始时间 開始時間 时间 時間 時刻",
    "labels": "themen thema onderwerpen onderwerp themas etiquetas etiqueta temas tema étiquettes "
    "étiquette sujets thème etichette etichetta temi argomenti argomento rótulos rótulo tópicos "
    "标签 標籤 主题 主題 话题 议题 ラベル 話題 トピック テーマ",
    "symptoms": "symptome symptomen síntomas symptômes sintomi 症状 症狀",
    "role": "rolle rol ruolo papel 角色 役割",
    "person": "sprecher sprecherin spreker hablante locuteur parlante falante 说话人 說話人 話者",
    "label": "thema kategorie onderwerp tema categoría catégorie kode código codice etiqueta "
    "étiquette etichetta rótulo 主题 主題 标签 標籤 类别 テーマ トピック ラベル カテゴリ",
    "description": "beschreibung beschrijving omschrijving descripción definición descrizione "
    "definizione descrição 描述 说明 說明 定义 説明 定義",
}
ANALYSIS_TABLES = ("codebook", "names", "coded")  # the kinds that are no part of a study's input


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", unaccented(fold(name))) or name.strip()


_USUAL_KEYS = {
    what: [_key(name) for name in f"{names} {_TRANSLATED.get(what, '')}".split()]
    for what, names in _USUAL.items()
}
_ALL_KEYS = frozenset().union(*_USUAL_KEYS.values())


@dataclass(frozen=True)
class Header:
    """A table's column names, and the settings that may say what they mean."""

    names: Sequence[str]
    options: DataOptions

    def find(self, what: str) -> int | None:
        """The position of the column that holds `what`, a key of `_USUAL`; None if none does."""
        return self._positions.get(what)

    @cached_property
    def _positions(self) -> dict[str, int]:
        keys = {_key(name): i for i, name in reversed(list(enumerate(self.names)))}
        chosen = {what: _key(name) for what in _USUAL if (name := self.chosen(what))}
        positions = {what: keys[key] for what, key in chosen.items() if key in keys}
        if _ALL_KEYS.isdisjoint(keys):
            return positions
        for what, usual in _USUAL_KEYS.items():
            # A column that a setting gives one meaning has no other.
            taken = chosen.values() if hasattr(self.options, f"{what}_column") else ()
            if found := [keys[key] for key in usual if key in keys and key not in taken]:
                positions.setdefault(what, found[0])
        return positions

    def chosen(self, what: str) -> str | None:
        """The name that a setting gives the column for `what`, if any."""
        return getattr(self.options, f"{what}_column", None)

    def has(self, *whats: str) -> bool:
        """Whether there is a column for each of `whats`."""
        return all(self.find(what) is not None for what in whats)

    def matches(self, what: str) -> list[int]:
        """Every column named like the one for `what`, such as `Label 1` and `Label 2`."""
        found, gold = self.find(what), self.find("gold")
        wanted = _USUAL_KEYS[what][:2] if found is None else [_key(self.names[found])]
        stems = (_key(name).rstrip("0123456789") for name in self.names)
        return [i for i, stem in enumerate(stems) if i == found or (stem in wanted and i != gold)]

    def label_columns(self) -> dict[int, str]:
        """The kind of label in each column that holds labels."""
        kinds = {"labels": "label", "subjects": "subject", "symptoms": "symptom"}
        return {column: kind for what, kind in kinds.items() for column in self.matches(what)}

    def is_speech(self, column: int) -> bool:
        """Whether the column at this position has a usual name for speech."""
        return _key(self.names[column]) in _USUAL_KEYS["text"]

    def settings_met(self) -> frozenset[str]:
        """The settings whose column is here."""
        keys = {_key(name) for name in self.names}
        met = (what for what in _USUAL if _key(self.chosen(what) or "") in keys - {""})
        return frozenset(f"{what}_column" for what in met)

    def fits(self, kind: str) -> bool:
        """Whether a table that a setting names as one of ANALYSIS_TABLES has the columns for it."""
        if kind == "names":
            return self.has("topic", "name") and self.find("topic") != self.find("name")
        return self.has("label") if kind == "codebook" else self.has("session", "turn")

    def kind(self) -> str | None:
        """What a table with this header holds, or None if this is no header."""
        if self.has("session", "turn", "role", "text", "excerpt"):
            return "coded"
        if self.has("speaker", "text"):
            return "turns"
        if self.has("person", "role"):
            return "roles"
        if self.has("session"):
            return "sessions"
        if self.has("merge_from", "merge_into"):
            return "merges"
        # `name, topic` gives the sessions their labels, and `topic, name` names the topics.
        row_id, topic = self.find("id"), self.find("topic")
        if self.fits("names") and row_id in (None, self.find("name")) and topic == 0:
            return "codebook" if self.has("description") else "names"
        if row_id is not None and self.label_columns():
            return "sessions"
        # A wider table with a `topic` column may be turns under unusual names.
        is_list = row_id is None and sum(map(bool, self.names)) == 1
        if self.has("label") and (self.has("description") or is_list):
            return "codebook"
        return None if row_id is None else "sessions"
