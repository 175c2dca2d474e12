import pytest

from marqab.storage.write.recount import check_rollups
from marqab.stream.process import Processor
from tests.storage.samples import WordModel


@pytest.fixture
def model():
    return WordModel()


@pytest.fixture
def processor(store, model):
    """Every test that writes through it also ends with a recount."""
    yield Processor(store, model)
    assert check_rollups(store).wrong == 0
