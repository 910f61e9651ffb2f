"""Each reference file of a layout, beside the turns that a person reads in it."""

import json
import re

import pandas as pd
import pytest
from saved_studies import read_anyone


def test_every_reference_layout(shared):
    answers = sorted((shared / "layouts").glob("*.expected.csv"))
    assert len(answers) > 20
    for answer in answers:
        stem = answer.name.removesuffix(".expected.csv")
        [path] = [p for p in answer.parent.glob(f"{stem}.*") if ".expected" not in p.name]
        expected = pd.read_csv(answer, dtype=str).to_numpy().tolist()
        turns, doubts = read_anyone(path)
        assert [[who, re.sub(" +", " ", text)] for who, text, _ in turns] == expected, stem
        assert not doubts, stem
        if (times := answer.with_name(f"{stem}.expected-start")).exists():
            assert [start for *_, start in turns] == pytest.approx(json.loads(times.read_text()))
