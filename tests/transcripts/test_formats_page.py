import re
from pathlib import Path

import pytest
from saved_studies import said

PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(("ending", "example"), EXAMPLES, ids=[ending for ending, _ in EXAMPLES])
def test_each_example_in_the_docs_gives_the_same_two_turns(tmp_path, ending, example):
    assert said(tmp_path, f"a.{ending}", example) == [
        ("counselor", "How did you sleep?"),
        ("patient", "Badly. My rule is: no naps."),
    ]
