"""How the wheel is built: `model_store`, `service` and `trainer` go inside `parabel`.

Under those names they would collide with other distributions, and with a user's own `service.py`.
So the wheel has them as `parabel._service` and so on, with every import rewritten to match. The
source must import them only in the form `from service.x import y`.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PRIVATE = "model_store", "service", "trainer"
_PLACES = {"parabel": "parabel"} | {name: f"parabel/_{name}" for name in PRIVATE}
_IMPORT = re.compile(rf"^( *from )({'|'.join(PRIVATE)})(?=[. ])".encode(), re.MULTILINE)
_SHIPPED = ".py", ".typed", ".html", ".css", ".js", ".txt"


class PrivatePackages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._staging = tempfile.TemporaryDirectory()
        if version == "editable":  # which runs the checkout as it is
            return
        for package, place in _PLACES.items():
            folder = Path(self.root, package)
            for source in sorted(folder.rglob("*")):
                if source.suffix in _SHIPPED:
                    target = Path(place, source.relative_to(folder))
                    build_data["force_include"][self._stage(source, target)] = target.as_posix()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()

    def _stage(self, source: Path, target: Path) -> str:
        staged, content = Path(self._staging.name, target), source.read_bytes()
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(
            _IMPORT.sub(rb"\1parabel._\2", content) if source.suffix == ".py" else content
        )
        return str(staged)
