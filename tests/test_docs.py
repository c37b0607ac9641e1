"""Every example in the README and the docs runs."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# CI itself installs and tests, and the benchmarks need their data and peers.
ELSEWHERE = re.compile(r"-m venv|pip install|-m pytest|-m bench")


def examples(page):
    return re.findall(
        r"^```(python|sh|toml)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_run(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path(text.split()[1]).write_text(text)  # Its first line is a comment with its name.
        else:
            commands = re.split(r"&&|\n", text.replace("\\\n", " "))
            for command in filter(
                str.strip, (one for one in commands if not ELSEWHERE.search(one))
            ):
                program, *arguments = shlex.split(command, comments=True)
                if program.endswith("python"):
                    exec(arguments[1], {})
                else:
                    status, _, errors = run(*arguments)
                    assert (Path(program).name, status) == ("rbfga", 0), errors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
