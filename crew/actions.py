"""Each thing that can be done to an issue, with its permission check.

The model's tools, the REST API and the command line all call these. A write takes an `id`: doing
it again under the same one does nothing more.
"""

from dataclasses import dataclass, field
from operator import methodcaller

from msgspec.structs import replace

from crew.config.document import suggest
from crew.crew import Crew
from crew.directory import BOT
from crew.lines import Line
from crew.lookups import Lookups
from crew.permissions import Permissions
from crew.principal import Forbidden, Invalid, Principal, write_id
from crew.routing.reading import BLOCKED_BY, PARENT, relations
from crew.routing.seen import OPEN
from crew.views import IssueView, Member, Views
from crew.writer import Writer
from integrations.errors import Missing, Refused, Unsupported
from integrations.model import AGENT_PREFIX, Assignment, Issue, IssueType, Status, split_key
from tracker.events import Events, LogEvent
from tracker.execution import ExecutionTracker
from tracker.writes import Act


@dataclass
class NewIssue:
    project: str
    title: str
    body: str = ""
    type: IssueType = IssueType.TASK
    assignee: str | None = None
    parent: str | None = None
    blocked_by: list[str] = field(default_factory=list)


@dataclass
class Handover:
    """What an assignment means for the agent that gets it."""

    note: str | None = None
    delegates: bool = False
    quiet: bool = False


@dataclass
class Actions:
    crew: Crew
    permissions: Permissions
    lookups: Lookups
    views: Views
    writer: Writer
    tracker: ExecutionTracker
    events: Events

    async def get_issue(self, by: Principal, issue: str) -> IssueView:
        tracked = await self.permissions.to_read(by, issue)
        return await self.views.show(by, await self.views.fetch(tracked.key))

    async def search_issues(self, by: Principal, project: str, text: str) -> list[IssueView]:
        return await self.views.lines(
            by, await self.lookups.search(self.permissions.to_search(by, project), text)
        )

    async def roster(self, handles: list[str]) -> list[Member]:
        """The roles, each with its workload at this moment."""
        workloads = await self.tracker.workloads(handles)
        return [
            Member(
                handle=role.handle,
                human=not role.is_agent,
                title=role.title,
                leads=self.crew.org.leads_others(role.handle),
                backstory=role.backstory,
                skills=role.skills,
                knowledge=role.knowledge,
                issues=workloads[role.handle],
            )
            for role in map(self.crew.org.roles.__getitem__, handles)
        ]

    async def comment(self, by: Principal, id: str, issue: str, body: str) -> str:
        """Returns the comment's id."""
        key = (await self.permissions.to_write(by, issue, comment=True)).key
        if not body.strip():
            raise Invalid("The comment is empty.")
        comment_id = await self.writer.comment(by, id, key, body)
        await self._log(by, "commented", key)
        return comment_id

    async def create_issue(self, by: Principal, id: str, new: NewIssue, *, assign_later: bool = False) -> str:
        """Returns its key. It has its parent and blockers before it has its agent."""
        project = await self.permissions.to_create(by, new.project)
        if not (title := " ".join(new.title.split())):
            raise Invalid("The title is empty.")
        assignee = new.assignee and self._assignable(new.assignee, project)
        owner = self.crew.org.owner(project)
        if by.kind == "agent" and owner and owner.lead == by.name and not (assignee or assign_later):
            raise Invalid("You are this project's lead, so nobody else would triage it. Name an assignee.")
        parent = new.parent and await self._existing(by, new.parent)
        blockers = [await self._existing(by, blocker) for blocker in new.blocked_by]
        await self._check_not_above(parent, blockers)
        quiet = bool(assignee) or assign_later
        key = await self.writer.create(by, id, project, title, new.body, new.type, parent, quiet=quiet)
        await self._log(by, "created", key)
        try:
            if parent and (await self.tracker.get_issue(key)).parent != parent:
                await self._relate(by, write_id(id, "parent"), key, PARENT, parent)
            for blocker in blockers:
                await self.add_dependency(by, write_id(id, blocker), key, blocker)
            if assignee:
                await self.assign(by, write_id(id, "assign"), key, assignee)
        except (Refused, Forbidden) as refusal:
            raise Refused(
                f"{key} was created, so don't create it again, but it is not assigned: {refusal}"
            ) from None
        return key

    async def assign(
        self, by: Principal, id: str, issue: str, to: str | None, handover: Handover | None = None
    ) -> None:
        """Give the issue to a role, or with `None` to no agent. Other agents are taken off it."""
        tracked = await self.permissions.to_write(by, issue)
        handle = to and self._assignable(to, tracked.key)
        current = await self.lookups.issue(tracked.key)
        if by.kind == "agent" and await self.views.is_outsiders(current, tracked):
            raise Forbidden(f"An outsider wrote {current.key}. Only a human can hand it to an agent.")
        act = by.act(current.key, handle if handle in self.crew.org.agents else None)
        if handover:
            act.delegates, act.quiet = handover.delegates, handover.quiet
            # The assignee's turn could repeat in the open what the note drew from restricted text.
            act.note = None if by.exposure.restriction else handover.note
        await self.writer.change(by, id, act, "assign", lambda line: self._assign(line, act, current, handle))
        await self._log(by, "assigned", current.key, f"To {handle or 'nobody'}. {act.note or ''}".strip())

    async def transition(self, by: Principal, id: str, issue: str, status: Status) -> None:
        key = (await self.lookups.issue((await self.permissions.to_write(by, issue)).key)).key
        tracked = await self.tracker.get_issue(key)
        unfinished = tracked.waits_for
        if by.kind == "agent" and status == Status.CLOSED and unfinished and not tracked.resolved:
            raise Forbidden(f"{key} can't be closed while these are open: {', '.join(unfinished)}.")
        act = by.act(key, status.value if status.resolved else OPEN)

        async def apply(line: Line) -> None:
            await line.call(lambda client: client.transition(split_key(key)[1], status))
            await self.lookups.issue(key, act)

        await self.writer.change(
            by, id, act, "status" if status.resolved != tracked.resolved else None, apply
        )
        await self._log(by, "transitioned", key, f"To {status}.")

    async def add_dependency(self, by: Principal, id: str, issue: str, blocked_by: str) -> None:
        """Raises `DependencyCycle`."""
        blocker = await self._existing(by, blocked_by)
        if (await self.permissions.to_read(by, issue)).key == by.subject:
            by.exposure.linked.append(blocker)
        tracked = await self.permissions.to_write(by, issue)
        key = tracked.key
        await self.tracker.check_dependency(key, blocker)
        await self._check_not_above(tracked.parent, [blocker])
        await self._relate(by, id, key, BLOCKED_BY, blocker)
        await self._log(by, "linked", key, f"Blocked by {blocker}.")

    def _assignable(self, typed: str, where: str) -> str:
        handle = typed.strip().lower().removeprefix("@").removeprefix(AGENT_PREFIX)
        integration, org = split_key(where)[0], self.crew.org
        if handle not in org.roles:
            raise Invalid(f"No role has the handle `{handle[:100]}`. {suggest(handle, org.roles)}")
        if handle not in org.agents and handle not in self.crew.directories[integration].accounts:
            raise Invalid(f"{handle} is a human with no {integration} account in the configuration.")
        return handle

    async def _existing(self, by: Principal, issue: str) -> str:
        """The key of an issue that another is to refer to, checked with its tool where that can be asked."""
        if by.subject and issue in (await self.tracker.get_issue(by.subject)).blockers:
            return issue  # A part can wait for whatever the whole does, readable or not.
        key = (await self.permissions.to_read(by, issue)).key
        can_call = self.crew.integrations[split_key(key)[0]].settings.can_call
        return (await self.lookups.issue(key)).key if can_call else key

    async def _check_not_above(self, parent: str | None, blockers: list[str]) -> None:
        passed = set()
        while parent and blockers and parent not in passed:
            if parent in blockers:
                raise Invalid(f"{parent} waits for its children, so none of them can wait for it.")
            passed.add(parent)
            parent = (await self.tracker.get_issue(parent)).parent

    async def _assign(self, line: Line, act: Act, issue: Issue, handle: str | None) -> None:
        """Tools silently drop an account that is not eligible, so read back and fall back on the label."""
        name, ref = split_key(issue.key)
        directory = self.crew.directories[name]
        others = (directory.agents | {BOT}) - {handle}
        clearing = Assignment(
            remove=tuple(other for other in issue.assignees or () if directory.holder(other) in others),
            remove_labels=tuple(
                other for other in issue.labels or () if others.intersection(directory.labelled([other]))
            ),
        )
        ways = [replace(clearing, add=directory.accounts[handle])] if handle in directory.accounts else []
        ways += [replace(clearing, add_label=f"{AGENT_PREFIX}{handle}")] if handle in directory.agents else []
        for way in ways or [clearing]:
            await line.call(methodcaller("assign", ref, way))
            accounts, labels = (way.add,) if way.add else (), (way.add_label,) if way.add_label else ()
            holders = directory.holders(await self.lookups.issue(issue.key, act, accounts, labels))
            if handle in holders or not (handle or holders & others):
                return
        raise Refused(
            f"{name} dropped the assignment. The token may not be allowed to assign or label issues."
        )

    async def _relate(self, by: Principal, id: str, key: str, relation: str, other: str) -> None:
        """A native link where the tool has one, else a line in the description."""
        (name, ref), (other_name, other_ref) = split_key(key), split_key(other)
        act = by.act(key)

        async def apply(line: Line) -> None:
            try:
                if relation != BLOCKED_BY or name != other_name:
                    raise Unsupported("Only a line can say this.")
                await line.call(lambda client: client.link(ref, other_ref))
            except (Unsupported, Missing):
                await line.call(lambda client: client.append(ref, f"{relation}: {other}"))
            after = await self.lookups.issue(key, act)
            blockers, parent = relations(self.crew, key, after.body or "")
            if other not in (*(after.blocked_by or ()), *blockers, parent):
                raise Refused(
                    f"{key} doesn't show the link to {other}. Its description may end in an open code block."
                )

        await self.writer.change(by, id, act, None, apply)

    async def _log(self, by: Principal, what: str, key: str, detail: str | None = None) -> None:
        await self.events.publish(LogEvent(type=f"issue.{what}", actor=by.name, issue=key, detail=detail))
