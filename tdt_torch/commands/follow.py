"""`tdt follow`: turns come in as lines of `SPEAKER: text`, and topics go out as JSON Lines."""

import json
import logging
import re
from collections.abc import Iterable
from pathlib import Path

from tdt_torch.pipeline.following import follow, role_of
from tdt_torch.pipeline.model_files import load_model
from tdt_torch.transcripts.options import DataOptions
from tdt_torch.transcripts.roles import read_roles
from tdt_torch.transcripts.sheets import read_sheet
from tdt_torch.transcripts.speakers import plain_key
from tdt_torch.transcripts.tables import ROLES

log = logging.getLogger(__name__)

TIME = r"[\[(]?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?[\])]?"
LINE = re.compile(
    rf"\s*(?:{TIME}\s*)?(?P<speaker>[^:：]{{1,80}}?)\s*(?:{TIME}\s*)?[:：](?P<text>.*)"
)


def follow_lines(lines: Iterable[str], run: str, labels: list[str], roles: str | None) -> bool:
    """Print each line's topic as soon as it arrives. Returns whether every line could be read.

    A bad line is reported and passed over, since stopping would lose the rest of a live session.
    """
    session, named = follow(load_model(run), labels), _named_roles(roles)
    num_turns, all_read = 0, True
    for number, line in enumerate(lines, 1):
        if not (line := line.removeprefix("\ufeff").strip()):
            continue
        parts = LINE.match(line)
        role = parts and role_of(named.get(plain_key(parts["speaker"]), parts["speaker"]))
        if parts is None or role is None:
            log.error(
                "error: line %s: starts with no known speaker, and was left out. Write Patient: or "
                "Counselor:, or give names their roles with data.roles=TABLE.",
                number,
            )
            all_read = False
            continue
        num_turns, turn = num_turns + 1, session.add(ROLES[role], parts["text"])
        found = turn._asdict() | {"probability": round(turn.probability, 4)}
        print(json.dumps({"turn": num_turns, "role": ROLES[role]} | found), flush=True)
    return all_read


def _named_roles(path: str | None) -> dict[str, str]:
    if not path:
        return {}
    sheet = read_sheet(Path(path), DataOptions(), "roles", "`speaker` and `role`")
    return {plain_key(row.speaker): row.role for row in read_roles(sheet) if not row.session}
