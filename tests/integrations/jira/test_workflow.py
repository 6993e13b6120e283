import pytest

from integrations.errors import Refused
from integrations.model import Status
from tests.integrations.jira.builders import connect


def reach(server, status, **project):
    """Where a new ticket ends up, and its labels."""
    ticket = server.open("Fix it")
    client = connect(server, projects={"eng": project})
    client.transition(server.ref(ticket), status)
    assert client.get(server.ref(ticket)).status == status
    return *server.step(ticket), *ticket.labels


def test_closing_and_cancelling_choose_between_statuses(cloud):
    assert reach(cloud, Status.CLOSED) == ("Done", "Done")
    assert reach(cloud, Status.CANCELLED) == ("Won't Do", "Done")


def test_closing_and_cancelling_choose_between_resolutions(data_center):
    assert reach(data_center, Status.CLOSED) == ("Done", "Done")
    assert reach(data_center, Status.CANCELLED) == ("Done", "Won't Do")


def test_a_status_that_the_workflow_lacks_is_a_label(cloud):
    cloud.statuses = {"To Do": "new", "Done": "done"}
    assert reach(cloud, Status.IN_PROGRESS) == ("To Do", None, "status:in-progress")
    assert reach(cloud, Status.BLOCKED) == ("To Do", None, "status:blocked")
    assert reach(cloud, Status.CANCELLED) == ("Done", "Done", "status:cancelled")


def test_a_status_that_the_workflow_has_needs_no_label(server):
    server.statuses = {"Blocked": "indeterminate", "Review": "indeterminate", **server.statuses}
    assert reach(server, Status.BLOCKED) == ("Blocked", None)
    assert reach(server, Status.IN_PROGRESS) == ("In Progress", None)


def test_closing_never_guesses(cloud):
    cloud.statuses = {"To Do": "new", "Verworfen": "done", "Fertig": "done"}
    with pytest.raises(Refused, match=r"Verworfen, Fertig.*projects\.ENG\.statuses\.closed"):
        reach(cloud, Status.CLOSED)
    statuses = {"closed": "fertig", "cancelled": "Verworfen"}
    assert reach(cloud, Status.CLOSED, statuses=statuses)[0] == "Fertig"
    assert reach(cloud, Status.CANCELLED, statuses=statuses)[0] == "Verworfen"


def test_closing_is_refused_when_only_giving_up_is_offered(cloud):
    del cloud.statuses["Done"]
    with pytest.raises(Refused, match="Won't Do"):
        reach(cloud, Status.CLOSED)


def test_a_project_gives_its_own_resolutions_and_required_fields(data_center):
    data_center.resolutions = ["Verworfen", "Erledigt"]
    data_center.transition_screen["fixVersions"] = True
    with pytest.raises(Refused, match=r"transition_fields\.closed"):
        reach(data_center, Status.CLOSED)
    fields = {
        status: {"resolution": {"name": name}, "fixVersions": [{"name": "1"}]}
        for status, name in [("closed", "Erledigt"), ("cancelled", "Verworfen")]
    }
    assert reach(data_center, Status.CLOSED, transition_fields=fields) == ("Done", "Erledigt")
    assert reach(data_center, Status.CANCELLED, transition_fields=fields) == ("Done", "Verworfen")


def test_a_named_status_that_is_missing_does_not_become_a_label(server):
    with pytest.raises(Refused, match=r"statuses\.blocked"):
        reach(server, Status.BLOCKED, statuses={"blocked": "Parked"})


def test_no_transitions_means_no_permission(server):
    ticket = server.open("Help", by="stranger")
    with pytest.raises(Refused, match="Transition Issues"):
        connect(server, "stranger").transition(server.ref(ticket), Status.CLOSED)
