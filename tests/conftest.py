import pytest
from helpers import QUICK, cases

from sparsight.cli import main
from sparsight.workflows import slide_training
from sparsight.workflows.ct_training import train
from sparsight.workflows.samples import write_tiles


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARSIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def ct_model():
    return train(cases(1, 4, 5, 6, 7), settings=QUICK)


@pytest.fixture
def command(capsys):
    """Run ``sparsight`` and return what it printed. `fails` expects exit status 1, and returns the errors."""

    def run(*words, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == int(fails), printed.err
        return printed.err if fails else printed.out

    return run


@pytest.fixture(scope="session")
def tiles(tmp_path_factory):
    """A cohort table of 20 drawn tiles, of which the first ten are labelled."""
    return write_tiles(tmp_path_factory.mktemp("tiles"), 20, size=256)


@pytest.fixture(scope="session")
def slide_model(tiles):
    return slide_training.train(slide_training.cohort_cases(tiles))
