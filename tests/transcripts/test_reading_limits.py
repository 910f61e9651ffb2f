import gzip
import subprocess
import sys
import zipfile

import pytest
from saved_studies import read_text_as

from tdt_torch.errors import InputError
from tdt_torch.transcripts import opening

# The cap leaves 200 MB beyond the imports, far less than any of these files unpacks to.
UNDER_A_CAP = """
import resource, sys
import docx, openpyxl
from tdt_torch.errors import InputError
from tdt_torch.transcripts.read import read_transcripts
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        read_transcripts(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(opening.MAX_FILE_BYTES + 1)
    piece = gzip.compress(b"a" * 10**7)
    (tmp_path / "b.csv.gz").write_bytes(piece * (opening.MAX_FILE_BYTES // 10**7 + 1))
    for name in ("c.docx", "d.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("content.xml", "a")
            archive.infolist()[0].file_size = opening.MAX_UNPACKED_BYTES[name[1:]] + 1
    paths = sorted(tmp_path.iterdir())
    output = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, *paths], text=True)
    limits = ["2,000 MB", "2,000 MB", "100 MB", "1,000 MB"]
    for line, path, limit in zip(output.splitlines(), paths, limits, strict=True):
        assert line.startswith(f"{path}: is over the limit of {limit}")


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [("a.csv", "speaker,text\nP,{}", "row 2"), ("a.txt", "T: Hi.\n\nP: {}", "line 3")],
)
def test_a_turn_at_the_limit_is_read_and_one_past_it_is_refused(tmp_path, name, text, place):
    longest = "a" * opening.MAX_TURN_CHARACTERS
    assert read_text_as(tmp_path, name, text.format(longest)).turns["text"].iloc[-1] == longest
    with pytest.raises(InputError, match=f"{name}, {place}: a turn is over the limit"):
        read_text_as(tmp_path, name, text.format(longest + "a"))
