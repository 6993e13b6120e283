"""The org chart: who leads whom, and which unit owns which project."""

from collections.abc import Callable
from dataclasses import dataclass, field

from crew.config.schema import Config, Role, Unit


@dataclass(eq=False)
class Team:
    """A unit in its place, with its lead inherited if it names none."""

    name: str
    lead: str | None
    triage: str
    above: "Team | None"
    projects: list[str]
    members: list[str]
    below: list["Team"] = field(default_factory=list)

    def is_within(self, other: "Team") -> bool:
        return self is other or (self.above is not None and self.above.is_within(other))


class OrgChart:
    def __init__(self, config: Config, canonical: Callable[[str], str | None]) -> None:
        self.roles: dict[str, Role] = {}
        self._teams: list[Team] = []
        self._team_of: dict[str, Team] = {}
        self._led_by: dict[str | None, list[Team]] = {}
        self._owners: dict[str, Team] = {}
        self._place(config.root, None, canonical)
        self.agents = {handle: role for handle, role in self.roles.items() if role.is_agent}
        self._patterns = sorted(
            (name[:-1] for name in self._owners if name.endswith("*")), key=len, reverse=True
        )

    def _place(self, unit: Unit, above: Team | None, canonical: Callable[[str], str | None]) -> Team:
        lead = unit.lead or (above.lead if above else None)
        projects = [project for typed in unit.projects if (project := canonical(typed))]
        team = Team(unit.name, lead, unit.triage, above, projects, [role.handle for role in unit.roles])
        self._teams.append(team)
        self._led_by.setdefault(lead, []).append(team)
        self._owners |= dict.fromkeys(projects, team)
        for role in unit.roles:
            self.roles[role.handle], self._team_of[role.handle] = role, team
        team.below = [self._place(below, team, canonical) for below in unit.units]
        return team

    @property
    def projects(self) -> list[str]:
        """Every configured project and pattern."""
        return list(self._owners)

    def __contains__(self, project: object) -> bool:
        return isinstance(project, str) and self.owner(project) is not None

    def owner(self, project: str) -> Team | None:
        """The unit that lists the project, else the one with the longest pattern that fits."""
        if project in self._owners:
            return self._owners[project]
        return next(
            (self._owners[start + "*"] for start in self._patterns if project.startswith(start)), None
        )

    def team_of(self, handle: str) -> Team:
        return self._team_of[handle]

    def manager(self, handle: str) -> str | None:
        """The nearest other lead above the role and all that it leads, else the first top-level human."""
        led = self._led_by.get(handle)
        team: Team | None = led[0] if led else self._team_of[handle]
        while team and team.lead in (handle, None):
            team = team.above
        if team:
            return team.lead
        humans = (member for member in self._teams[0].members if not self.roles[member].is_agent)
        return next(humans, None) if self.roles[handle].is_agent else None

    def nearest_human(self, handle: str) -> str | None:
        passed: set[str] = set()
        above: str | None = handle
        while above and above in self.agents and above not in passed:
            passed.add(above)
            above = self.manager(above)
        return None if above in passed else above

    def may_reach(self, handle: str, project: str) -> bool:
        """Whether the project is of a unit that the role is in or leads, or of one below that."""
        owner = self.owner(project)
        return owner is not None and any(owner.is_within(team) for team in self._teams_of(handle))

    def projects_of(self, handle: str) -> list[str]:
        return [project for project in self._owners if self.may_reach(handle, project)]

    def candidates(self, lead: str, project: str) -> list[str]:
        """The agents that a lead may give an issue to: members, the leads below, and itself."""
        owner = self.owner(project)
        teams = [owner] if owner and owner.lead == lead else self._led_by.get(lead, [])
        handles = [handle for team in teams for handle in _reports(team, lead)]
        return [handle for handle in dict.fromkeys([*handles, lead]) if handle in self.agents]

    def colleagues(self, handle: str) -> list[str]:
        """The role, those in its units, the leads below, and its manager."""
        handles = [other for team in self._teams_of(handle) for other in _reports(team, team.lead)]
        return [other for other in dict.fromkeys([handle, *handles, self.manager(handle)]) if other]

    def leads_others(self, handle: str) -> bool:
        return any(
            other != handle for team in self._led_by.get(handle, []) for other in _reports(team, handle)
        )

    def _teams_of(self, handle: str) -> list[Team]:
        return [self._team_of[handle], *self._led_by.get(handle, [])]


def _reports(team: Team, lead: str | None) -> list[str]:
    """A unit's members, and of each unit below either its own lead or, if it has none, its members."""
    handles = list(team.members)
    for below in team.below:
        handles += _reports(below, lead) if below.lead in (lead, None) else [below.lead or ""]
    return handles
