import pytest

from tests.processes import Deployment, RedisServer
from tests.rig import team
from tests.stand_ins.emulate import Emulate
from tests.waiting import until

pytestmark = pytest.mark.emulate


def test_the_main_job_on_a_github_that_nobody_here_wrote(tmp_path, model):
    with Emulate() as github, RedisServer(tmp_path / "redis") as redis:
        accounts = {"api": {"github": github.account("api-bot", token=True)}}
        config = team({"github": github.settings()}, ["github:acme/api"], model, accounts)
        with Deployment(tmp_path, config, redis.url) as running:
            github.add_webhook(f"{running.gateway.url}/webhooks/github")
            number = github.open("Tune postgres")
            until(lambda: github.issue(number)["state"] == "closed", 30, running.logs)

            def heard():
                return [
                    n["event"] for d in running.gateway.get("deliveries")["items"] for n in d["notifications"]
                ]

            until(lambda: "resolved" in heard() and running.is_idle(), 30, heard)
        assert [user["login"] for user in github.issue(number)["assignees"]] == ["api-bot"]
        assert [comment["user"]["login"] for comment in github.comments(number)] == ["api-bot"]
    assert [prompt.phase for prompt in model.prompts] == ["triage", "plan", "execute", "execute", "review"]
