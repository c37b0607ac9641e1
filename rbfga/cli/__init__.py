"""The `rbfga` command. Each command imports what it needs when it runs, so that --help is quick."""

import warnings
from collections.abc import Sequence

import click

import rbfga

from .experiment import experiment
from .fit import fit
from .output import INTERRUPTED, say
from .predict import predict
from .quantize import quantize
from .show import export, show


@click.group(
    commands=[fit, predict, quantize, show, export, experiment],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(rbfga.__version__, prog_name="rbfga")
def command() -> None:
    """Evolve Gaussian RBF networks and vector-quantization codebooks."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. An error is one line on standard error."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Note: {message}")
            return command.main(arguments, "rbfga", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort:
        return _fail("interrupted", INTERRUPTED)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, ImportError, MemoryError) as error:
        return _fail(str(error) or "out of memory")


def _fail(message: str, status: int = 1) -> int:
    say(f"Error: {' '.join(message.split())}")
    return status
