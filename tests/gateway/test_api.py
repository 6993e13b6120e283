import pytest

from tests.gateway.conftest import WEB_TOKEN

AS_WEB = {"Authorization": f"Bearer {WEB_TOKEN}"}


@pytest.fixture
def create(http):
    def create(**fields):
        response = http.post("/api/issues", json={"project": "board:TASK", "title": "A title", **fields})
        assert response.status_code == 201, response.text
        return response.json()

    return create


def test_all_but_health_needs_a_token(http):
    paths = http.get("/schema/openapi.json").json()["paths"]
    calls = [(method, path.replace("{", "").replace("}", "")) for path in paths for method in paths[path]]
    assert len(calls) > 10
    for method, path in [*calls, ("get", "/schema/openapi.json")]:
        for authorization in ("", "Bearer wrong", "Basic the-admins-token"):
            response = http.request(method, path, headers={"Authorization": authorization})
            assert (path, response.status_code, response.json()["status"]) == (path, 401, 401)
    assert [
        http.get(path, headers={"Authorization": ""}).status_code for path in ("/healthz", "/readyz")
    ] == [200, 200]


def test_an_issue_is_held_by_its_blocker_and_released(http, create):
    blocker = create(assignee="founder")["key"]
    issue = create(assignee="API", blocked_by=[blocker.lower()])
    assert (issue["status"], issue["agent"], issue["blocked_by"], issue["dependencies_met"]) == (
        "open",
        "api",
        [blocker],
        False,
    )
    assert f"blocked by {blocker}" in issue["why"]

    cycle = http.post("/api/dependencies", json={"issue": blocker, "blocked_by": issue["key"]})
    assert (cycle.status_code, cycle.json()["path"]) == (409, [blocker, issue["key"], blocker])

    assert http.patch(f"/api/issues/{blocker}", json={"status": "closed"}).json()["blocks"] == [issue["key"]]
    assert [entry["event"] for entry in http.get("/api/agents/api/inbox").json()["items"]] == ["unblocked"]
    assert "No model is configured" in http.get(f"/api/issues/{issue['key']}").json()["why"]
    agent = http.get("/api/agents/api").json()
    assert (agent["state"], agent["afk_cause"], agent["issues"]) == ("afk", "llm_unavailable", [issue["key"]])

    assert http.patch(f"/api/issues/{issue['key']}", json={"assignee": None}).json()["agent"] is None
    assert http.get("/api/agents/api/inbox").json() == {"items": [], "total": 0, "next": None}


def test_an_external_agent_claims_works_and_acknowledges(http, create):
    key = create(assignee="web")["key"]
    (entry,) = http.post("/api/agents/web/inbox/claim", headers=AS_WEB).json()["items"]
    assert (
        http.post("/api/agents/web/inbox/claim", json={"wait_seconds": 0.05}, headers=AS_WEB).json()["items"]
        == []
    )
    assert (entry["issue"], http.get("/api/agents/web", headers=AS_WEB).json()["state"]) == (key, "working")
    assert http.post("/api/comments", json={"issue": key, "body": "Done."}, headers=AS_WEB).status_code == 201
    closed = http.patch(f"/api/issues/{key}", json={"status": "closed"}, headers=AS_WEB).json()
    assert (closed["status"], closed["comments"][0]["author"]) == ("closed", "@web")
    assert http.post("/api/agents/web/inbox/ack", json={"ids": [entry["id"]]}, headers=AS_WEB).json() == {
        "acknowledged": 1
    }
    assert http.get("/api/agents/web").json()["state"] == "idle"


@pytest.mark.parametrize(
    "path",
    ["agents/api/inbox", "agents/api", "agents", "deliveries", "status", "events", "issues/board:OTHER-1"],
)
def test_an_agents_token_reads_only_what_is_its_own(http, path):
    assert http.get(f"/api/{path}", headers=AS_WEB).status_code == 403


def test_a_write_with_an_idempotency_key_happens_once(http):
    def twice(path, body):
        return [
            http.post(f"/api/{path}", json=body, headers={"Idempotency-Key": "one"}).json() for _ in range(2)
        ]

    first, second = twice("issues", {"project": "board:TASK", "title": "Once", "assignee": "founder"})
    twice("comments", {"issue": first["key"], "body": "Once"})
    assert (second["key"], len(http.get(f"/api/issues/{first['key']}").json()["comments"])) == (
        first["key"],
        1,
    )


def test_lists_page_through_everything_once(http, create):
    for _ in range(5):
        create()
    for path in ("agents/lead/inbox", "deliveries", "events", "agents"):
        whole, paged, cursor = http.get(f"/api/{path}", params={"limit": 1000}).json(), [], {}
        while cursor is not None:
            page = http.get(f"/api/{path}", params={"limit": 2, **cursor}).json()
            paged += page["items"]
            cursor = page["next"] and {"cursor": page["next"]}
        assert (paged, whole["total"]) == (whole["items"], len(paged))


def test_an_issue_of_a_tool_that_only_receives_is_read_from_the_tracker_and_not_written(http, tools):
    server = tools["github"]
    ticket = server.open("Heard of", labels=["agent:api"])
    http.post("/webhooks/github", content=server.sent[-1][1], headers=server.sent[-1][0])
    for typed in (f"github:ACME/api%23{ticket.number}", f"{server.url}/acme/api/issues/{ticket.number}"):
        issue = http.get(f"/api/issues/{typed}").json()
        assert (issue["title"], issue["agent"], issue["status"]) == ("Heard of", "api", "open")
    refused = http.post("/api/comments", json={"issue": issue["key"], "body": "Hi"})
    assert (refused.status_code, "only receives" in refused.json()["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("post", "issues", '{"project": "board:TASK"}', 400, "title"),
        ("post", "issues", '{"project": "board:TASK", "title": " "}', 400, "title is empty"),
        ("post", "issues", '{"project": "board:TASK", "title": "x", "asignee": "api"}', 400, "asignee"),
        (
            "post",
            "issues",
            '{"project": "board:TASK", "title": "x", "assignee": "apo"}',
            400,
            "Did you mean `api`?",
        ),
        (
            "post",
            "issues",
            '{"project": "board:TASK", "title": "x", "blocked_by": ["board:TASK-999"]}',
            404,
            "TASK-999",
        ),
        ("post", "issues", '{"project": "nowhere", "title": "x"}', 400, "board:TASK"),
        ("post", "issues", '{"project": "board:TASK", "title": "\\ud800"}', 400, ""),
        ("post", "comments", "not json", 400, ""),
        ("post", "comments", "", 400, ""),
        pytest.param("post", "comments", '{"issue": ' + "[" * 100_000, 400, "", id="deep"),
        pytest.param("post", "comments", " " * 9_000_000, 413, "", id="large"),
        ("patch", "issues/board:TASK-999", '{"status": "done"}', 400, "status"),
        ("post", "agents/web/inbox/ack", '{"ids": ["nonsense"]}', 400, "ids"),
        ("post", "agents/api/inbox/claim", "{}", 400, "executor: external"),
        ("get", "agents/web/inbox?cursor=x", None, 400, "cursor"),
        ("get", "agents?limit=0", None, 400, "limit"),
        ("get", "agents/founder", None, 404, "No agent"),
        ("get", "issues/board:TASK-999", None, 404, "TASK-999"),
        ("get", "issues/github:acme/api%23999", None, 404, "Nothing is known"),
        ("get", "issues/nonsense", None, 404, "no issue's key"),
        ("get", "deliveries/nonsense", None, 404, "no such delivery"),
        ("get", "nonsense", None, 404, ""),
    ],
)
def test_errors_are_problem_details(http, method, path, body, status, words):
    response = http.request(method, f"/api/{path}", content=body)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert words in response.json()["detail"]
