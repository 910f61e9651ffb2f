"""Which turns say nothing: those made only of back-channels, fillers and transcribers' notes."""

import re
from functools import cache

import numpy as np

from tdt_torch.text.language import Language
from tdt_torch.text.tokens import Tokens


def only_back_channels(tokens: Tokens, language: Language) -> np.ndarray:
    """[num_turns]: whether each turn is nothing but fillers and the language's back-channels.

    Whole phrases must match, since "I see" says nothing while "I like you" says much.
    """
    in_a_phrase, any_phrase = _words_and_pattern(language.back_channels)
    is_filler = np.array([language.is_filler(word) for word in tokens.types], bool)
    is_other = ~is_filler & np.array([word not in in_a_phrase for word in tokens.types], bool)

    @cache
    def says_nothing(ids: tuple[int, ...]) -> bool:
        rest = any_phrase.sub(" ", " ".join(tokens.types[at] for at in ids))
        return all(map(language.is_filler, rest.split()))

    others_before = np.append(0, is_other[tokens.ids].cumsum(dtype=np.int32))[tokens.offsets]
    quiet = np.diff(others_before) == 0
    spans = zip(tokens.offsets[:-1][quiet], tokens.offsets[1:][quiet], strict=True)
    quiet[quiet] = [says_nothing(tuple(tokens.ids[start:end].tolist())) for start, end in spans]
    return quiet


@cache
def _words_and_pattern(back_channels: frozenset[str]) -> tuple[set[str], re.Pattern[str]]:
    phrases = sorted(back_channels, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, phrases))})(?!\S)")
    return {word for phrase in phrases for word in phrase.split()}, pattern
