import pytest

from tests.report.planted import plant
from tests.web.site import site  # noqa: F401


@pytest.fixture
def month(sqlite_store):
    return plant(sqlite_store)
