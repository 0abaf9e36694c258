"""Runs what the manual shows, a page at a time, in a fresh copy of the examples.

A `console` block has commands after "$ " and their output, in which "..." stands for any text. In an `sh` block,
each command of atomcheck must give a verdict. The `python` blocks of a page are one program, which prints its `output`
blocks. A `cuda` block is part of an example.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


def pattern_of(shown):
    return ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.\n?\Z|\.\.\.", shown, flags=re.M)))


class Shell:
    def __init__(self, folder):
        self.folder, self.place_file = folder, folder / ".place"
        self.variables = os.environ | {"PATH": f"{ROOT}/bazel-bin/src/cli:{os.environ['PATH']}"}

    def run(self, command):
        script = f'{command}\nstatus=$?; pwd >"$0"; exit $status'
        ran = subprocess.run(
            ["bash", "-c", script, self.place_file],
            cwd=self.folder,
            env=self.variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.folder = self.place_file.read_text().strip()
        assert ran.returncode in ((0, 1) if command.startswith("atomcheck") else (0,)), f"{command}\n{ran.stdout}"
        return ran.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_is_true_word_for_word(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shell = Shell(tmp_path)
    for language, text in blocks_of(page, "console", "sh"):
        if language == "sh":
            for command in re.findall(r"^atomcheck (?!gpu).*", text, re.M):
                shell.run(command)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            printed = shell.run(command)
            assert re.fullmatch(pattern_of(shown), printed, re.S), f"{command} printed:\n{printed}"

    if program := "\n".join(text for _, text in blocks_of(page, "python")):
        (tmp_path / "page.py").write_text(program)
        printed = subprocess.check_output([sys.executable, "page.py"], cwd=tmp_path, text=True)
        assert printed == "".join(text for _, text in blocks_of(page, "output"))

    sources = [path.read_text() for path in (ROOT / "examples").rglob("*.cu")]
    for _, text in blocks_of(page, "cuda"):
        assert any(text in source for source in sources)

    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings], (
                path,
                anchor,
            )
