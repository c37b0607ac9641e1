"""Results go to standard output, and everything else to standard error."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

INTERRUPTED = 130


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(line: str) -> None:
    click.echo(printable(line), err=True)


def note(lines: Iterable[str]) -> None:
    for line in lines:
        say(f"Note: {line}")


def report(lines: Iterable[str], facts: Any, as_json: bool) -> None:
    click.echo(
        json.dumps(facts, default=lambda array: array.tolist())
        if as_json
        else printable("\n".join(lines))
    )


def write_table(frame: Any, path: Path | None = None) -> None:
    """As UTF-8 CSV, to a file or to standard output."""
    from rbfga._utils.files import atomic_write
    from rbfga.io.tables import write_csv

    data = write_csv(frame).encode()
    if path is None:
        click.echo(data, nl=False)
    else:
        with atomic_write(path) as file:
            file.write(data)


def check_outputs(
    inputs: Iterable[Path], outputs: Iterable[Path | None], plot: Path | None = None
) -> None:
    """Before any work: each output can be written, and is no input or other output."""
    from rbfga._utils.files import check_writable

    taken = list(inputs)
    for path in filter(None, (*outputs, plot)):
        for other in taken:
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                raise ValueError(f"cannot write {path}: that would overwrite {other}")
        check_writable(path)
        taken.append(path)
    if plot:
        from rbfga.plots import check_destination

        check_destination(plot)


@functools.cache
def _announcer() -> Any:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say("\nCompiling for this machine, which takes some seconds the first time.")

        def on_end(self, _: Any) -> None:
            """Nothing more to say."""

    return Announcer()


@contextlib.contextmanager
def announce_compiling() -> Iterator[None]:
    from numba.core import event

    with event.install_listener("numba:compile", _announcer()):
        yield


@contextlib.contextmanager
def keeping_the_best(model: Any) -> Iterator[list[str]]:
    """Let Ctrl-C end the block if `model` has a result by then. The list then says so."""
    interruption: list[str] = []
    try:
        with announce_compiling():
            yield interruption
    except KeyboardInterrupt:
        if not hasattr(model, "history_"):
            raise
        interruption.append("interrupted; this is the best model so far")
        note(interruption)
