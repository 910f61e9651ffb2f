"""From a file's bytes to its text, in an encoding that the text itself bears out."""

import re

import charset_normalizer

# Almost any bytes decode in several of these, so each must show its language's commonest signs.
_EAST_ASIAN = {
    "gb18030": "[的是我你了不在有这们好么很说]|会话|标签|咨询|来访|患者",
    "cp950": "[的是我你了不在有這們好麼很說]|會談|標籤|諮商|個案|患者",
    "cp932": "[のはをにですたまてが]|セッション|ラベル|セラピスト|クライエント|話者",
}
# Other scripts, and damaged UTF-8, come out of Windows-1252 as runs of unlike signs.
_GARBLED = re.compile(r"(?!(.)\1)[^\0-\x7f]{4,}|[À-ÿ]{3}|[‚ƒ][^\s\w]|ƒ.|â€.|Ã[\x80-¿]")


def decode(data: bytes) -> str | None:
    """The text of UTF-8, UTF-16, Windows-1252, GBK, Big5 or Shift JIS; None if it is in doubt."""
    # Left to choose by how tidy the text looks, the library garbles apostrophes and emoji.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is not None and match.encoding != "cp1252":
        return str(match)
    eastern = [
        text
        for encoding, common in _EAST_ASIAN.items()
        if "\ufffd" not in (text := data.decode(encoding, errors="replace"))
        and _share(re.compile(common), text) > 0.05
    ]
    if len(eastern) == 1:
        return eastern[0]
    return None if eastern or match is None or _share(_GARBLED, str(match)) > 0.5 else str(match)


def _share(pattern: re.Pattern[str], text: str) -> float:
    """The length of the pattern's matches, against the number of signs that are not ASCII."""
    text = text[:100_000]
    unusual = len(text) - len(text.encode("ascii", errors="ignore"))
    return sum(len(match[0]) for match in pattern.finditer(text)) / max(unusual, 1)
