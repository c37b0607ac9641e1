"""Results go to standard output, and everything else to standard error."""

import contextlib
import functools
import json
import re
import warnings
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


def describe(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def note(line: str) -> None:
    warnings.warn(line, stacklevel=2)


@contextlib.contextmanager
def printing_notes() -> Iterator[list[str]]:
    """Print each warning once, as a note, and list them. They are the notes that Python gets."""
    notes: list[str] = []

    def show(message: object, *_: object) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            say(f"Note: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield notes


def report(lines: Iterable[str], facts: Any, as_json: bool) -> None:
    click.echo(_as_json(facts) if as_json else printable("\n".join(lines)))


def print_records(frames: Iterable[Any]) -> None:
    """The rows of all frames, as one JSON list of objects."""
    before = "["
    for frame in frames:
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        click.echo(before + _as_json(records)[1:-1], nl=False)
        before = ", "
    click.echo("]")


def _as_json(facts: Any) -> str:
    return json.dumps(facts, default=lambda array: array.tolist())


def write_tables(frames: Iterable[Any], path: Path | None = None) -> None:
    """One below another as UTF-8 CSV, with tabs if the name asks, to a file or standard output."""
    from rbfga._utils.files import atomic_write
    from rbfga.io.tables import write_csv

    has_tabs = path is not None and path.suffix.lower() in (".tsv", ".tab")
    with atomic_write(path) if path else contextlib.nullcontext() as file:
        for number, frame in enumerate(frames):
            data = write_csv(frame, "\t" if has_tabs else ",", header=number == 0).encode()
            click.echo(data, file, nl=False)


def check_outputs(
    inputs: Iterable[Path],
    outputs: Iterable[tuple[Path | None, str | None]],
    *plots: Path | None,
) -> None:
    """Before any work: each output can be written, and is no input or other output.

    Each comes with what it is to hold, which must suit its suffix, or None if that is checked
    elsewhere.
    """
    from rbfga._utils.files import check_writable
    from rbfga._utils.suffixes import check_suffix

    taken = list(inputs)
    for path, content in (*outputs, *((plot, None) for plot in plots)):
        if path is None:
            continue
        for other in taken:
            is_linked = path.exists() and other.exists() and path.samefile(other)
            if (is_linked or path.resolve() == other.resolve()) and not path.is_char_device():
                raise ValueError(f"cannot write {path}: that would overwrite {other}")
        if content:
            check_suffix(path, content)
        check_writable(path)
        taken.append(path)
    for plot in filter(None, plots):
        from rbfga.plots.figures import check_destination

        check_destination(plot)


@functools.cache
def _announcer() -> Any:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say("Compiling for this machine, which takes some seconds the first time.")

        def on_end(self, _: Any) -> None:
            """Nothing more to say."""

    return Announcer()


@contextlib.contextmanager
def announce_compiling() -> Iterator[None]:
    from numba.core import event

    with event.install_listener("numba:compile", _announcer()):
        yield


def fit_and_keep(model: Any, source: Path, *data: Any, **options: Any) -> int:
    """Fit, and give the exit status. The model is fitted whatever that is, so it can be saved."""
    from rbfga.estimators.encoding import ColumnError
    from rbfga.evolution import CheckpointError

    try:
        with announce_compiling():
            model.fit(*data, **options)
    except ColumnError as error:
        raise ValueError(f"{source}: {error}") from error
    except CheckpointError as error:
        say(f"Error: {describe(error)}")
        return 1
    except KeyboardInterrupt:
        if not hasattr(model, "history_"):
            raise
        note("interrupted; this is the best model so far")
        return INTERRUPTED
    return 0


def note_encoding(model: Any) -> None:
    """Say which columns became other inputs than themselves."""
    columns = [column for column in model._encoder.columns if column.input_names != [column.name]]
    if columns:
        counts = ", ".join(f"{column.name!r} ({len(column.input_names)})" for column in columns)
        note(f"text, dates or empty cells became several inputs: {counts}")
