"""Every example runs: in the README, the docs and the docstrings, and in the first release."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import rbfga
from rbfga import evolution, experiments, plots
from rbfga.codebook.genetic import CodebookProblem
from rbfga.io.c_source import export_c
from rbfga.io.onnx import export_onnx
from rbfga.network.genetic import NetworkProblem
from rbfga.network.model import Network

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = sorted((ROOT / "tests" / "stored" / "v1-examples").iterdir())
# CI itself installs and tests, and the benchmarks need their data and peers.
ELSEWHERE = re.compile(r"-m venv|pip install|-m pytest|-m bench")


def examples(page, languages="python|sh|toml|c"):
    return re.findall(
        rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES + RELEASED if examples(page)], ids=lambda page: page.name
)
def test_the_examples_run(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language in ("toml", "c"):
            Path(text.split()[1]).write_text(text)  # Its first line is a comment with its name.
        else:
            commands = re.split(r"&&|\n", text.replace("\\\n", " "))
            for command in filter(
                str.strip, (one for one in commands if not ELSEWHERE.search(one))
            ):
                program, *arguments = shlex.split(command, comments=True)
                if program.endswith("python"):
                    exec(arguments[1], {})
                elif program == "cc":
                    if not shutil.which("cc"):
                        pytest.skip("there is no C compiler")
                    subprocess.run([program, *arguments], check=True)
                else:
                    status, _, errors = run(*arguments)
                    assert (Path(program).name, status) == ("rbfga", 0), errors


@pytest.mark.skipif(not find_spec("faiss"), reason="faiss is not installed")
def test_the_faiss_example_runs(tmp_path):
    """In a process of its own, since faiss brings its own OpenMP and BLAS."""
    languages, texts = zip(*examples(ROOT / "docs/index-and-palette.md", "python|py"), strict=True)
    script = "\n".join(texts[: languages.index("py") + 1])
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


PUBLIC = [
    *(
        getattr(module, name)
        for module in (rbfga, evolution, experiments, plots)
        for name in module.__all__
    ),
    *(CodebookProblem, NetworkProblem, Network, export_c, export_onnx),
]


def own_methods(thing):
    members = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
    return [
        method
        for name, method in members
        if not name.startswith("_")
        and (getattr(method, "__module__", "") or "").startswith("rbfga")
    ]


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_public_docstrings_describe_every_parameter(thing):
    for part in (thing, *own_methods(thing)):
        text = inspect.getdoc(part)
        assert text, part
        described = re.findall(
            r"\w+", " ".join(re.findall(r"^(\w[\w, ]*)(?: : .*)?\n    \S", text, re.M))
        )
        is_exception = inspect.isclass(part) and issubclass(part, Exception)
        names = [] if is_exception else inspect.signature(part).parameters
        assert {name for name in names if name != "self" and name[0] != "_"} <= set(described), part


@pytest.mark.parametrize(
    "thing",
    [rbfga.RBFRegressor, rbfga.RBFClassifier, rbfga.VectorQuantizer, evolution.GeneticAlgorithm],
)
def test_the_docstrings_examples_run(thing):
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {}, thing.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
