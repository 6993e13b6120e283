"""The built-in tools. Each is a name and a schema for one action."""

from abc import abstractmethod
from typing import ClassVar

from crew.actions import Actions, NewIssue
from crew.principal import Principal
from integrations.model import IssueType, Status
from workers.calls import Call


class Tool(Call):
    writes: ClassVar[bool] = True

    @abstractmethod
    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        """The result for the model. `id` names the write, so that running it again does nothing more."""


class GetIssue(Tool):
    """Read an issue and its recent comments."""

    writes = False
    issue: str

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        return await actions.get_issue(by, self.issue)


class SearchIssues(Tool):
    """Find a project's issues by words in them."""

    writes = False
    project: str
    text: str

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        return await actions.search_issues(by, self.project, self.text)


class TeamRoster(Tool):
    """List your colleagues, with their skills and workload."""

    writes = False

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        return await actions.roster(actions.crew.org.colleagues(by.name))


class CreateIssue(Tool):
    """Open an issue. Without an assignee it goes to triage."""

    project: str
    title: str
    body: str = ""
    type: IssueType = IssueType.TASK
    assignee: str | None = None
    parent: str | None = None
    blocked_by: list[str] = []

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        return {"key": await actions.create_issue(by, id, NewIssue(**dict(self)))}


class AssignIssue(Tool):
    """Give an issue to a colleague, by handle."""

    issue: str
    agent: str

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        await actions.assign(by, id, self.issue, self.agent)
        return "Assigned."


class Comment(Tool):
    """Post a Markdown comment."""

    issue: str
    body: str

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        await actions.comment(by, id, self.issue, self.body)
        return "Posted."


class TransitionIssue(Tool):
    """Set an issue's status."""

    issue: str
    status: Status

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        await actions.transition(by, id, self.issue, self.status)
        return f"It is {self.status}."


class AddDependency(Tool):
    """Make an issue wait until another is resolved. Its agent is woken then."""

    issue: str
    blocked_by: str

    async def run(self, actions: Actions, by: Principal, id: str) -> object:
        await actions.add_dependency(by, id, self.issue, self.blocked_by)
        return "Linked."


TOOLS: list[type[Tool]] = [
    GetIssue,
    SearchIssues,
    TeamRoster,
    Comment,
    TransitionIssue,
    CreateIssue,
    AssignIssue,
    AddDependency,
]
READ_AND_COMMENT = [tool for tool in TOOLS if not tool.writes or tool is Comment]
