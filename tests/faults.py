"""Running a command in a copy of this process, which is killed or runs out of room on the way."""

import errno
import itertools
import os
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from typing import NamedTuple

from parabel import ParabelError
from parabel.cli.main import main

_STEPS = {"fcntl.flock", "os.chmod", "os.mkdir", "os.remove", "os.rename", "os.rmdir"}


class Ending(NamedTuple):
    status: int
    errors: str


def run_forked(action, scratch, fault=lambda: None):
    """`action` is a function, or a command's arguments. A fork finds the kernels loaded."""
    with tempfile.TemporaryFile("w+") as out, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(120)
                sys.stdout, sys.stderr = out, os.fdopen(writing, "w", buffering=1)
                tempfile.tempdir = str(scratch)
                warnings.simplefilter("default")
                fault()
                os._exit(_status_of(action))
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        errors = pipe.read()
    return Ending(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), errors)


def killed_at(step):
    return lambda: _before_step(step, _STEPS, lambda: os.kill(os.getpid(), signal.SIGKILL))


def full_at(step):
    """No name can be added to a folder at this step."""

    def refuse():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: _before_step(step, {"os.mkdir", "os.rename"}, refuse)


def files_under(n_bytes):
    """A write past this size fails in the system call, as it does on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


def _before_step(step, events, act):
    """A step is one of these audit events, or opening a file to write."""
    turns = itertools.count()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in events) and next(turns) == step:
            act()

    sys.addaudithook(hook)


def _status_of(action):
    try:
        if callable(action):
            return action() or 0
        sys.argv = ["parabel", *map(str, action)]
        main()
    except SystemExit as ending:
        return ending.code
    except ParabelError as error:
        print(error, file=sys.stderr)
        return 2
