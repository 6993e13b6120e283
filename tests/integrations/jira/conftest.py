import pytest

from tests.stand_ins.jira import JiraCloud, JiraDataCenter


@pytest.fixture(params=[JiraCloud, JiraDataCenter])
def server(request):
    with request.param() as server:
        yield server


@pytest.fixture
def cloud():
    with JiraCloud() as server:
        yield server


@pytest.fixture
def data_center():
    with JiraDataCenter() as server:
        yield server
