"""Compiling `serve --catalogue FILE` in its own process, so that the supervisor stays small."""

import json
import logging
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any, BinaryIO

from model_store.errors import CatalogueError, ParabelError
from parabel.children import child_process
from service.logs import log


def precompile(model: Path, ads: Path, reading: dict[str, Any], out: BinaryIO) -> None:
    job = json.dumps([str(model), str(ads), reading, out.fileno()])
    with child_process(__name__, job, stdout=subprocess.PIPE, pass_fds=[out.fileno()]) as child:
        reply, _ = child.communicate()
    if child.returncode:
        raise CatalogueError(f"{ads}: compiling it ended with status {child.returncode}")
    error, notes = json.loads(reply)
    if error:
        raise CatalogueError(error)
    for note in notes:
        log("catalogue_warning", note, logging.WARNING)


def _compile(model: str, ads: str, reading: dict[str, Any], descriptor: int) -> str | None:
    """Gives the error, if there is one."""
    from model_store.model.model_file import open_model
    from parabel.catalogues import attach_catalogue, catalogue_options

    try:
        live = attach_catalogue(open_model(Path(model)), ads, catalogue_options(reading))
        with os.fdopen(descriptor, "wb") as file:
            live.catalogue.files[0].copy_to(file)
    except ParabelError as error:
        return str(error)
    except OSError as error:
        return f"{ads}: cannot write its compiled form to TMPDIR: {error.strerror}"
    return None


if __name__ == "__main__":
    with warnings.catch_warnings(record=True) as caught:
        failure = _compile(*json.loads(sys.argv[1]))
    json.dump([failure, [str(warning.message) for warning in caught]], sys.stdout)
