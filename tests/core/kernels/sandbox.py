"""A copy of the library with a home and a cache of its own, to run fresh interpreters in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import voronoid

_REPOSITORY = Path(__file__).parents[3]


class Sandbox:
    def __init__(self, folder):
        self.folder = folder
        self.kernels = folder / "voronoid" / "kernels"
        shutil.copytree(
            Path(voronoid.__file__).parent, folder / "voronoid", ignore=shutil.ignore_patterns("__pycache__")
        )

    def forbid_caching(self):
        """Put a file where each cache folder would go. Permissions would not stop root."""
        (self.kernels / "__pycache__").touch()
        (self.folder / "home").touch()

    def cache_files(self):
        return sorted(self.folder.rglob("*.nb[ic]"))

    def python(self, *arguments, **variables):
        """Return what the interpreter printed."""
        home = self.folder / "home"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | {
            "PYTHONPATH": os.pathsep.join([str(self.folder), str(_REPOSITORY)]),
            "PYTHONDONTWRITEBYTECODE": "1",  # bytecode would hide an edit made within the same second
            "HOME": str(home),
            "XDG_CACHE_HOME": str(home / "cache"),
            **variables,
        }
        command = [sys.executable, "-W", "error", *arguments]
        done = subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout
