"""The `rbfga` command. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import os
from collections.abc import Sequence
from typing import Any

import click

from rbfga._utils.version import VERSION

from .experiment import experiment
from .fit import fit
from .output import INTERRUPTED, describe, printing_notes, say
from .predict import predict
from .quantize import quantize
from .show import export, show


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would print an empty line first.
            raise click.Abort from None


@click.group(
    cls=_Group,
    commands=[fit, predict, quantize, show, export, experiment],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, prog_name="rbfga")
def command() -> None:
    """Evolve Gaussian RBF networks and vector-quantization codebooks."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. An error is one line on standard error."""
    # Arrow's allocator reserves a gigabyte at once, which a `ulimit` counts as used.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")
    # Or a tenth of a short run goes to the collector, in importing, compiling and exiting.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with printing_notes() as notes:
            return command.main(arguments, "rbfga", standalone_mode=False, obj=notes) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort:
        return _fail("interrupted", INTERRUPTED)
    except OSError as error:
        return _fail(describe(error))
    except (ValueError, ImportError, MemoryError) as error:
        return _fail(str(error) or "out of memory")


def _fail(message: str, status: int = 1) -> int:
    say(f"Error: {' '.join(message.split())}")
    return status
