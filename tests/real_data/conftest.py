import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The public data sets that docs/accuracy.md credits, which are not ours to ship."""
    if "SPARSIGHT_DATA" not in os.environ:
        pytest.fail("set SPARSIGHT_DATA to the folder that holds ct/ and slides/")
    return Path(os.environ["SPARSIGHT_DATA"])
