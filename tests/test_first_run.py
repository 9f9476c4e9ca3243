import os
import shutil
import subprocess
import sys

from transitsig.core import compiled

PROGRAM = """
from transitsig.cli.progress import show_progress
from transitsig.core.compiled import kernel

@kernel
def double(x):
    return 2 * x

with show_progress():
    print(double(21))
"""


def test_compiling_is_announced_once_and_cached_though_the_folder_cannot_be_written(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "__pycache__").touch()  # stops even root from caching beside the code
    home = str(tmp_path / "home")
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, tmp_path / "program.py"]
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)
    )
    assert first.stdout == second.stdout == "42\n"
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")


def test_an_edit_to_another_file_of_the_package_recompiles_a_kernel(tmp_path):
    core = tmp_path / "package" / "core"
    core.mkdir(parents=True)
    shutil.copy(compiled.__file__, core)
    (core / "scaled.py").write_text(
        "from package.core.compiled import kernel\n"
        "from package.constants import FACTOR\n"
        "@kernel\ndef scaled(x):\n    return FACTOR * x\n"
    )
    command = [sys.executable, "-B", "-c", "from package.core.scaled import *; print(scaled(7))"]
    for factor in (2, 3):
        (core.parent / "constants.py").write_text(f"FACTOR = {factor}")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout == f"{7 * factor}\n", done.stderr
