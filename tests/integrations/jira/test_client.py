import pytest

from integrations.errors import Missing, Refused, Unavailable, Unsupported
from integrations.model import Account, Assignment, IssueType, Standing
from tests.integrations.jira.builders import connect, create, draft
from tests.stand_ins.server import Fault, Reply


@pytest.mark.parametrize("type", IssueType)
def test_every_type_reads_back(server, type):
    client = connect(server)
    assert client.get(create(client, type)).type == type


def test_a_project_names_its_types_and_required_fields(server):
    server.types.append("Wartung")
    server.required.append("components")
    with pytest.raises(Refused, match=r"components.*projects\.ENG\.create_fields"):
        create(connect(server))
    project = {"types": {"chore": "wartung", "bug": "Fehler"}, "create_fields": {"components": [{"id": "1"}]}}
    client = connect(server, projects={"ENG": project})
    assert client.get(create(client, IssueType.CHORE)).type == IssueType.CHORE
    assert (server.type(server.tickets[0]), server.tickets[0].labels) == ("Wartung", [])
    with pytest.raises(Refused, match=r"types\.bug.*Story"):
        create(client, IssueType.BUG)


def test_only_fields_on_the_screen_are_sent(server):
    server.screen = ["summary", "description"]
    assert create(connect(server), IssueType.CHORE) == "ENG-1"


def test_issues_nest_as_deep_as_jira_allows(server):
    client = connect(server)
    epic = create(client, IssueType.EPIC)
    story = create(client, IssueType.FEATURE, epic)
    subtask = create(client, IssueType.BUG, story)
    loose = [create(client, parent=subtask), create(client, parent=story, project="OPS")]
    parents = [client.get(ref).parent for ref in (story, subtask, *loose)]
    assert parents == [f"jira:{epic}", f"jira:{story}", None, None]
    assert (server.type(server.tickets[2]), client.get(subtask).type) == ("Sub-task", IssueType.BUG)


def test_without_the_epic_link_field_an_epic_gets_no_children(data_center):
    client = connect(data_center, epic_link_field=None)
    assert client.get(create(client, parent=create(client, IssueType.EPIC))).parent is None


def test_a_created_issue_that_cannot_be_read_is_still_created(server):
    server.fail_once(Fault(Reply(404)), when=lambda request: request.path.endswith("/ENG-1"))
    assert create(connect(server)) == "ENG-1"


def test_a_created_issue_is_found_before_search_shows_it(server):
    client = connect(server)
    first = create(client)
    server.delete(server.open("A gap"))
    server.open("A copy", server.tickets[0].body, by="colleague")
    second = create(client)
    server.unindexed.update(server.tickets[1:])
    assert [issue.key for issue in client.find_created("ENG", "aa11")] == [f"jira:{first}", f"jira:{second}"]


def test_a_moved_issue_answers_to_its_old_key(server):
    ticket = server.open("Fix it")
    server.move(ticket, "OPS")
    assert connect(server).get("ENG-1").key == "jira:OPS-1"


def test_removing_an_agent_leaves_a_human_assignee(server):
    ticket = server.open("Fix it", assignees=["founder"])
    connect(server).assign("ENG-1", Assignment(remove=(Account(name=server.account("api-bot")),)))
    assert ticket.assignees == ["founder"]


def test_an_account_known_by_key_is_looked_up_once(data_center):
    ticket, client = data_center.open("Fix it"), connect(data_center)
    api = Account(id=data_center.user_id("api-bot"))
    client.assign("ENG-1", Assignment(add=api))
    assert client.comment("ENG-1", draft("@api", people={"api": api})).body == "[~api-bot]"
    assert ticket.assignees == ["api-bot"]
    assert sum(request.path.endswith("/user") for request, _ in data_center.exchanges) == 1


def test_apps_and_unknown_accounts(cloud):
    client = connect(cloud)
    assert client.standing("ENG", Account(id=cloud.user_id("other-bot"))) == Standing(member=True, bot=True)
    assert client.standing("ENG", Account(id="nobody")) == Standing(member=False)


@pytest.mark.parametrize(("public", "member"), [(False, True), (True, None)])
def test_data_center_comments_prove_membership_outside_service_desks(data_center, public, member):
    data_center.public = public
    data_center.comment(data_center.open("Fix it"), "Hello")
    assert connect(data_center).comments("ENG-1")[0].author.member is member


@pytest.mark.parametrize("restricted", [True, "internal"])
def test_a_reply_is_as_restricted_as_its_comment(server, restricted):
    server.comment(server.open("Fix it"), "Secret", restricted=restricted)
    client = connect(server)
    restriction = client.comments("ENG-1")[0].restriction
    assert restriction
    assert client.comment("ENG-1", draft(restriction=restriction)).restriction == restriction
    assert client.comments("ENG-1")[1].restriction == restriction


def test_a_security_level_needs_no_visibility_and_an_unknown_restriction_is_refused(server):
    server.open("Fix it", restricted=True)
    client = connect(server)
    level = client.get("ENG-1").restriction
    assert (level, client.comment("ENG-1", draft(restriction=level)).restriction) == ("level:10001", None)
    with pytest.raises(Refused, match="confidential"):
        client.comment("ENG-1", draft(restriction="confidential"))


def test_a_missing_link_type_is_not_a_missing_issue(server):
    server.link_types = ["Dependency"]
    blocker, blocked = server.open("One"), server.open("Two")
    with pytest.raises(Unsupported, match="link_type"):
        connect(server).link("ENG-2", "ENG-1")
    client = connect(server, link_type="Dependency")
    with pytest.raises(Missing):
        client.link("ENG-2", "ENG-9")
    client.link("ENG-2", "ENG-1")
    assert blocked.blockers == [blocker]


def test_cloud_descriptions_are_extended_as_documents(cloud):
    ticket = cloud.open("Fix it")
    connect(cloud).append("ENG-1", "Parent: jira:OPS-1")
    assert ticket.body == "Parent: jira:OPS-1"
    assert {request.path for request, _ in cloud.exchanges} == {"/rest/api/3/issue/ENG-1"}


def test_a_bad_token_is_not_an_empty_project_or_a_missing_issue(server):
    client = connect(server, token="expired")
    for call in (lambda: client.search("ENG", "login"), lambda: client.get("ENG-1")):
        with pytest.raises(Unavailable, match="rejected the token"):
            call()


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Reply(302, None, {"Location": "/rest/api/2/myself"}), Refused),
        (Reply(401, {"errorMessages": None}, {"X-Seraph-LoginReason": "OK"}), Refused),
        (Reply(200, "<html>Sign in</html>"), Unavailable),
        (Reply(409, 7), Unavailable),
    ],
)
def test_a_write_that_did_not_happen_is_no_success(server, reply, error):
    server.open("Fix it")
    server.fail_once(Fault(reply))
    with pytest.raises(error):
        connect(server).assign("ENG-1", Assignment(add_label="urgent"))


def test_calls_can_go_to_another_address_than_links(server):
    server.open("Fix it")
    client = connect(server, url="https://jira.example.com", api_url=server.url)
    assert client.get("ENG-1").url == "https://jira.example.com/browse/ENG-1"


def test_lists_are_paged(server):
    server.page_limit = 2
    for key in ("OPS", "OPT", "OPZ", "WEB"):
        server.open("Fix it", project=key)
    for number in range(5):
        server.comment(server.tickets[0], str(number))
    client = connect(server)
    assert client.projects("OP*") == ["OPS", "OPT", "OPZ"]
    assert [comment.body for comment in client.comments("OPS-1")] == list("01234")
