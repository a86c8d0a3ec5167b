"""The entry point, and how every mistake becomes one line and exit status 2."""

import atexit
import contextlib
import errno
import io
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from model_store.errors import ParabelError
from parabel.cli.catalogue import catalogue
from parabel.cli.compare import compare
from parabel.cli.demo import demo
from parabel.cli.evaluate import evaluate
from parabel.cli.inspect import inspect
from parabel.cli.output import print_warning, printable
from parabel.cli.predict import predict
from parabel.cli.publish import promote, publish, rollback
from parabel.cli.sections import SectionedGroup
from parabel.cli.serve import serve
from parabel.cli.sweep import sweep
from parabel.cli.train import train
from parabel.cli.update import update


@click.group(
    cls=SectionedGroup,
    sections={
        "Try it": [demo],
        "Make a model": [train, update, inspect],
        "Measure it": [evaluate, compare, sweep],
        "Use it": [predict, serve],
        "Change what a store's servers serve": [publish, promote, rollback, catalogue],
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="parabel")
def parabel() -> None:
    """From a click log to a live service that picks ads.

    A label is what a model predicts, such as an ad or a keyword. A store is a folder or an S3
    bucket of published models, which servers follow. `parabel COMMAND --help` says more.
    """


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: print_warning(message)
    try:
        parabel.main(prog_name="parabel", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "parabel"
        _fail(f"{error.format_message()} See `{command} --help`.")
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except ParabelError as error:
        _fail(str(error))
    except OSError as error:
        with contextlib.suppress(OSError):
            sys.stdout.close()  # or Python would try the same write again as it exits
        is_output = error.errno == errno.ENOSPC  # every other writer names its own place
        _fail(f"cannot write to standard output: {error.strerror}" if is_output else str(error))
    except MemoryError:
        _fail("out of memory; use fewer --threads, or a machine with more")
    except click.Abort:
        _leave_at_once(130)
    sys.exit(0)


def _leave_at_once(status: int) -> NoReturn:
    """`sys.exit` would first wait for every thread to finish its task."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


def _fail(message: str, status: int = 2) -> NoReturn:
    click.echo(f"error: {printable(message)}", err=True)
    sys.exit(status)
