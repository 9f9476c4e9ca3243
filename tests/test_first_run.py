import os
import subprocess
import sys

PROGRAM = """
from transitsig.cli.progress import show_progress
from transitsig.compiled import kernel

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
