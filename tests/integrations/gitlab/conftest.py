import pytest

from tests.integrations.gitlab.builders import connect
from tests.stand_ins.gitlab import GitLab


@pytest.fixture
def server():
    with GitLab(public=True) as server:
        yield server


@pytest.fixture
def client(server):
    return connect(server)
