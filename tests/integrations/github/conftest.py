import pytest

from tests.integrations.github.builders import connect
from tests.stand_ins.github import GitHub


@pytest.fixture
def server():
    with GitHub(public=True) as server:
        yield server


@pytest.fixture
def client(server):
    return connect(server.settings())
