"""What a principal may read and write. Every interface comes through here, by way of an action."""

from crew.crew import Crew
from crew.lookups import Lookups
from crew.principal import Forbidden, Invalid, Principal, Unknown
from tracker.execution import ExecutionTracker, TrackedIssue


class Permissions:
    def __init__(self, crew: Crew, tracker: ExecutionTracker, lookups: Lookups) -> None:
        self._crew = crew
        self._tracker = tracker
        self._lookups = lookups

    async def to_read(self, by: Principal, issue: str) -> TrackedIssue:
        """Resolve a typed key or URL. An agent reaches its units' projects and any issue routed to it."""
        key = self._crew.keys.issue(issue, near=by.subject)
        if not key:
            names = ", ".join(self._crew.integrations)
            raise Unknown(f"`{issue[:100]}` is no issue's key or URL. A key starts with one of: {names}.")
        tracked = await self._tracker.get_issue(key)
        is_routed = tracked.key == by.subject or by.name in (tracked.agent, *tracked.waiting)
        if not is_routed:
            self._check_reach(by, self._crew.keys.project_of(tracked.key))
        return tracked

    def to_search(self, by: Principal, project: str) -> str:
        key = self._crew.keys.project(project)
        if not key or key.endswith("*"):
            known = self._crew.org.projects_of(by.name) if by.kind == "agent" else self._crew.org.projects
            raise Invalid(f"`{project[:100]}` is no project. Known: {', '.join(known[:30]) or 'none'}.")
        self._check_reach(by, key)
        return key

    async def to_write(self, by: Principal, issue: str, *, comment: bool = False) -> TrackedIssue:
        tracked = await self.to_read(by, issue)
        await self._check_flow(by, self._crew.keys.project_of(tracked.key), tracked.key, comment=comment)
        return tracked

    async def to_create(self, by: Principal, project: str) -> str:
        key = self.to_search(by, project)
        await self._check_flow(by, key, None, comment=False)
        return key

    def _check_reach(self, by: Principal, project: str) -> None:
        if by.kind == "agent" and not self._crew.org.may_reach(by.name, project):
            own = ", ".join(self._crew.org.projects_of(by.name)[:30]) or "none"
            raise Forbidden(f"{project} is outside {by.name}'s projects, which are: {own}.")

    async def _must_wait(self, by: Principal) -> bool:
        """A blocker can come in mid-turn. Triage goes on regardless, since the gate holds what it assigns."""
        if by.comment_only or by.triaging or not by.lease:
            return by.comment_only
        subject = await self._tracker.get_issue(by.lease.subject)
        return not subject.resolved and not set(subject.open_blockers) <= set(by.exposure.linked)

    async def _check_flow(self, by: Principal, project: str, key: str | None, *, comment: bool) -> None:
        """What a turn has read must not reach more people than could read it."""
        exposure = by.exposure
        if not comment and await self._must_wait(by):
            raise Forbidden("The issue may not start yet, so this turn may only read and comment.")
        if exposure.restricted_issue not in (None, key):
            raise Forbidden(
                f"This turn read restricted text, so it may write only to {exposure.restricted_issue}."
            )
        if exposure.private and await self._lookups.is_public(project):
            raise Forbidden(
                f"This turn read a private project, so it may not write to {project}, which is public."
            )
