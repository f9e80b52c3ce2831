"""Runs each page's examples in order, in a folder that holds a copy of examples/."""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import pytest

from samples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(block):
    """The arguments of each `logitry` line whose inputs are here, up to any pipe or redirection."""
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("logitry "):
            words = shlex.split(line, comments=True)[1:]
            words = [*takewhile(lambda word: word not in ("|", ">", "&&"), words)]
            if "examples/" in line or (words[0] == "export" and Path(words[1]).exists()):
                yield words


@every_page
@pytest.mark.filterwarnings("ignore::logitry.errors.LogitryWarning")
def test_examples_run(page, cli, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    shutil.copytree(ROOT / "examples", "examples")
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            # Blank lines in front make a traceback show the page's own line numbers.
            source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
            exec(compile(source, page, "exec"), names)
        elif block[1] == "sh":
            for arguments in commands(block[2]):
                ran = cli(*arguments)
                assert ran.status == 0, f"logitry {shlex.join(arguments)}\n{ran.err}"


@every_page
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
