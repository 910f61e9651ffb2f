"""Data flows one way: a folder imports only from those above it in docs/code.md."""

import ast
import re

from tests.conftest import ROOT

PACKAGE = ROOT / "tdt_torch"
PAGE = (ROOT / "docs/code.md").read_text("utf-8")
ROWS = re.findall(r"(?m)^\| (`.*?) \|.*\|(.*)\|$", PAGE.partition("\n## ")[0])
ORDER = [name for names, _ in ROWS for name in re.findall(r"`(\w+)(?:/|\.py)`", names)]


def imported(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{source} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def sources():
    for source in PACKAGE.rglob("*.py"):
        if source != PACKAGE / "__init__.py":
            yield source.relative_to(PACKAGE).parts[0].removesuffix(".py"), source


def test_the_map_names_every_part_and_only_files_that_exist():
    assert sorted(ORDER) == sorted({part for part, _ in sources()})
    assert len(list(PACKAGE.glob("[!_]*.py"))) <= 4
    for names, starts in ROWS:
        for start in re.findall(r"`(.*?)`", starts):
            assert (PACKAGE / names.strip("`") / start).exists()
    for path in re.findall(r"`(\w+/[\w/]+\.py)`", PAGE):
        assert (PACKAGE / path).exists() or (ROOT / path).exists(), path


def test_a_folder_imports_only_from_those_above_it():
    for part, source in sources():
        for name in imported(source):
            if name.startswith("tdt_torch."):
                assert ORDER.index(name.split(".")[1]) <= ORDER.index(part), (source, name)


def test_only_the_commands_know_of_hydra_and_locks_and_nothing_mocks():
    for part, source in sources():
        libraries = {name.split(".")[0] for name in imported(source)}
        assert "unittest" not in libraries, source
        assert part == "commands" or not libraries & {"hydra", "omegaconf", "filelock"}, source
