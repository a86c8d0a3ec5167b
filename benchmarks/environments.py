"""An environment for each peer, and for the text encoder. Parabel depends on none of them."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

# Each peer's `pip install` commands. PECOS's declared dependencies include PyTorch, which its
# linear models do not use.
_INSTALLS = {
    "omikuji": [["omikuji==0.5.2", "scipy"]],
    "pecos": [["numpy<2", "scipy<1.14", "scikit-learn"], ["--no-deps", "libpecos==1.2.8"]],
    "embedder": [["torch==2.13.0", "sentence-transformers==6.3.0"]],
    "napkinxc": [["napkinxc==0.7.2"]],
}


def python_for(system: str) -> str:
    """The interpreter of a system's environment, which is made if it is not there."""
    if system == "parabel":
        return sys.executable
    folder = ROOT / ".bench" / system
    python = str(folder / "bin" / "python")
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        for arguments in _INSTALLS[system]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        (folder / "installed").touch()
    return python
