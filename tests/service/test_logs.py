import json
import subprocess
import sys

PROGRAM = """
import logging, sys
from service.logs import log_exception, start_logging
start_logging()
try:
    int(sys.argv[1])
except ValueError:
    log_exception("request_failed", "A request failed")
logging.getLogger("asyncio").error("It failed\\nfuture: %s", sys.argv[1])
"""


def test_exception_is_located_but_not_quoted():
    command = [sys.executable, "-c", PROGRAM, "private words"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    ours, theirs = map(json.loads, log.splitlines())
    assert (ours["event"], ours["level"], ours["exception"]) == (
        "request_failed",
        "error",
        "ValueError",
    )
    assert ours["traceback"] == ["<string>:6 in <module>"]
    assert (theirs["event"], theirs["message"]) == ("asyncio", "It failed")
    assert "private" not in log
