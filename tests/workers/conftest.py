import pytest

from tests.rig import team


@pytest.fixture
def start(rig, model):
    """Call it to get a board crew with a running worker. `change` edits the configuration first."""

    def start(script=None, change=None, **guards):
        model.script = script or model.script
        config = team({"board": {}}, ["board:TASK"], model) | {"guards": guards}
        if change:
            change(config)
        return rig(config).start_worker()

    return start


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("workers.turn.backoff", lambda setbacks: 0.05)
