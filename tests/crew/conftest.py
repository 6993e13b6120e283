import pytest

from tests.crew.acts import History, config


@pytest.fixture
def crew(rig):
    return rig(config())


@pytest.fixture
def acts():
    return History()
