import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of mission files, one subfolder a star. Skips the test when it is absent."""
    default = Path(__file__).parents[2] / "shared" / "lightcurves"
    folder = Path(os.environ.get("TRANSITSIG_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no real light curves in {folder}; set TRANSITSIG_DATA")
    return folder
