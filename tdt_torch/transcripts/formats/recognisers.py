"""The JSON of speech recognisers: WhisperX, AWS Transcribe, Deepgram and AssemblyAI.

Each is a list of words or segments with a speaker and a time, under names of its own.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

from tdt_torch.errors import InputError, require
from tdt_torch.transcripts.file_turns import Reading, Turn, merge_by_speaker, one_session
from tdt_torch.transcripts.spelling import fold, seconds, tidy_speech, units_per_second

Piece = dict[str, Any]

_TEXT = ("text", "transcript", "punctuated_word", "word")
_SPEAKER = ("speaker", "speaker_label", "speaker_id", "channel_label")


def read(record: dict[str, Any], source: str) -> Reading | None:
    """One session from a recogniser's result, or None if `record` is none."""
    try:
        pieces = _pieces({fold(key): value for key, value in record.items()})
        if pieces is None:
            return None
        pieces = [{key.lower(): value for key, value in piece.items()} for piece in pieces]
    except (AttributeError, LookupError, TypeError):
        raise InputError(f"{source}: is not as a recogniser writes it. Export it again.") from None
    cues = []
    for number, piece in enumerate(pieces, 1):
        has_text = any(not isinstance(piece.get(key, {}), dict | list) for key in _TEXT)
        require(has_text, f"{source}, segment {number}: has no `text` string. Add it.")
        start = seconds(_field(piece, "start", "start_time"))
        speaker = _field(piece, *_SPEAKER).removesuffix(".0")
        cues.append(Turn(number, speaker, [_field(piece, *_TEXT)], start))
    lengths = [after.start - cue.start for cue, after in pairwise(cues[:21])]
    scale = units_per_second(lengths, [cue.speech[0] for cue in cues[: len(lengths)]])
    turns = [replace(turn, start=turn.start / scale) for turn in merge_by_speaker(cues)]
    return replace(one_session(source, turns, Counter()), unit="segment")


def _field(piece: Piece, *keys: str) -> str:
    for key in keys:
        if piece.get(key) is not None:
            # JSON can hold half an emoji.
            return tidy_speech(str(piece[key]).encode(errors="replace").decode())
    return ""


def _pieces(record: dict[str, Any]) -> list[Piece] | None:
    results = record.get("results")
    if isinstance(record.get("segments"), list):
        return record["segments"]
    if isinstance(results, dict) and results.keys() & {"items", "audio_segments"}:
        return _aws(results)
    if isinstance(results, dict) and ("channels" in results or "utterances" in results):
        return _deepgram(results)
    # A corpus of dialogues may call its turns `utterances` too, but has no audio to describe.
    if isinstance(record.get("words"), list) or record.keys() & {"audio_duration", "audio_url"}:
        lists = ("utterances", "sentences", "paragraphs", "words")
        return next(filter(None, map(record.get, lists)), None)
    return None


def _aws(results: dict[str, Any]) -> list[Piece]:
    if not results.get("items"):
        return results["audio_segments"]
    labels = results.get("speaker_labels") or results.get("channel_labels") or {}
    labels = labels[0] if isinstance(labels, list) else labels
    # Older results name a word's speaker only in a second list, where its time identifies it.
    speakers = {
        word["start_time"]: _field(part, *_SPEAKER)
        for part in labels.get("segments") or labels.get("channels") or []
        for word in part.get("items") or [part]
        if "start_time" in word
    }
    words: list[Piece] = []
    for item in results["items"]:
        text = item["alternatives"][0]["content"]
        if item.get("type") == "punctuation" and words:
            words[-1]["text"] += text
        else:
            words.append(item | {"text": text, "speaker": speakers.get(item.get("start_time"))})
    return words


def _deepgram(results: dict[str, Any]) -> list[Piece]:
    channels = [channel["alternatives"][0].get("words") for channel in results.get("channels", [])]
    pieces = results.get("utterances") or [
        word | {"channel": number} for number, words in enumerate(channels) for word in words or []
    ]
    if len({piece.get("channel") for piece in pieces}) > 1:  # Each person has a microphone.
        pieces = [piece | {"speaker": f"channel {piece['channel']}"} for piece in pieces]
        pieces.sort(key=lambda piece: piece.get("start", math.inf))
    return pieces
