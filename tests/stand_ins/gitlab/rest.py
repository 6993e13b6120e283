"""GitLab's REST API, as far as Leadhand uses it."""

import re
from datetime import datetime

from tests.stand_ins.gitlab.payloads import collection, is_merge_request, number_for, reviewers, state, user
from tests.stand_ins.pm_tool import PEOPLE
from tests.stand_ins.server import Reply, route

PROJECT = r"/api/v4/projects/([^/]+)"
ITEM = PROJECT + r"/(issues|merge_requests)/(\d+)"
TOKENS = {person.token: person for person in PEOPLE.values()}
IDS = {person.id: person for person in PEOPLE.values()}
FENCE_OR_COMMAND = re.compile(
    r"^```.*?\n```$|^/(?P<name>close|reopen|assign|label|merge|confidential)(?: [^\n]*)?$",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


class Rejection(Exception):
    def __init__(self, status, message):
        self.reply = Reply(status, {"message": message})


def caller(request):
    return TOKENS[request.headers["private-token"]]


def paged(request, items, spell=lambda item: item):
    size, page = min(100, int(request.query.get("per_page", 20))), int(request.query.get("page", 1))
    headers = {"X-Page": str(page), "X-Next-Page": str(page + 1) if len(items) > page * size else ""}
    return Reply(200, list(map(spell, items[(page - 1) * size : page * size])), headers)


def may_read(person, ticket):
    involved = person.name in (ticket.author, *ticket.assignees)
    return ticket.state != "deleted" and (person.member or involved or not ticket.restricted)


def require(allowed):
    if not allowed:
        raise Rejection(403, "403 Forbidden")


class Rest:
    def answer(self, request):
        if request.headers.get("private-token") not in TOKENS:
            return Reply(401, {"message": "401 Unauthorized"})
        if re.match(PROJECT, request.path) and not (self.public or caller(request).member):
            return Reply(404, {"message": "404 Project Not Found"})
        try:
            return super().answer(request)
        except Rejection as rejection:
            return rejection.reply

    def _ticket(self, request, project, kind, number):
        ticket = self._numbered.get((project.lower(), kind, int(number)))
        if not ticket or not may_read(caller(request), ticket):
            raise Rejection(404, "404 Not found")
        return ticket

    # People and projects.

    @route("GET", "/api/v4/user")
    def get_me(self, request):
        return self.get_user(request, caller(request).id)

    @route("GET", r"/api/v4/users/(\d+)")
    def get_user(self, request, number):
        if not (person := IDS.get(int(number))):
            raise Rejection(404, "404 User Not Found")
        return user(person.name) | {"bot": person.bot}

    @route("GET", "/api/v4/users")
    def list_users(self, request):
        wanted = request.query.get("username", "").lower()
        return paged(request, [name for name in PEOPLE if wanted in ("", name)], user)

    @route("GET", PROJECT)
    def get_project(self, request, project):
        return {
            "id": number_for(project),
            "path_with_namespace": project,
            "visibility": "public" if self.public else "private",
            **{
                f"{feature}_enabled": feature not in self.disabled for feature in ("issues", "merge_requests")
            },
        }

    @route("GET", PROJECT + r"/members/all/(\d+)")
    def get_member(self, request, project, number):
        if not ((person := IDS.get(int(number))) and person.member):
            raise Rejection(404, "404 Not found")
        return user(person.name) | {"access_level": 30, "state": "active"}

    @route("GET", "/api/v4/projects")
    @route("GET", "/api/v4/groups/([^/]+)/projects")
    def list_projects(self, request, group=None):
        names = sorted({self.project, *(project for project, _ in self._numbers)})
        if group in PEOPLE:
            raise Rejection(404, "404 Group Not Found")
        if group:
            nested = request.query.get("include_subgroups") == "true"
            pattern = re.escape(group) + ("/.+" if nested else "/[^/]+")
            names = [name for name in names if re.fullmatch(pattern, name)]
        return paged(request, names, lambda name: self.get_project(request, name))

    @route("GET", "/api/v4/users/([^/]+)/projects")
    def list_own_projects(self, request, name):
        names = sorted({project for project, _ in self._numbers if project.startswith(f"{name}/")})
        return paged(request, names, lambda name: self.get_project(request, name))

    # Issues and merge requests.

    @route("GET", PROJECT + "/(issues|merge_requests)")
    def list_items(self, request, project, kind):
        require(kind not in self.disabled)
        query, person = request.query, caller(request)
        found = [
            ticket
            for ticket in reversed(self.tickets)
            if (ticket.project, collection(ticket)) == (project.lower(), kind)
            and may_read(person, ticket)
            and query.get("state", "all") in ("all", state(ticket))
        ]
        for name in ("created", "updated"):
            if after := query.get(f"{name}_after"):
                bound = datetime.fromisoformat(after)
                found = [ticket for ticket in found if getattr(ticket, f"{name}_at") >= bound]
        if author := query.get("author_id"):
            found = [ticket for ticket in found if PEOPLE[ticket.author].id == int(author)]
        for word in query.get("search", "").lower().split():
            found = [ticket for ticket in found if word in f"{ticket.title} {ticket.body}".lower()]
        order = query.get("order_by", "created_at")
        found.sort(key=lambda ticket: getattr(ticket, order), reverse=query.get("sort") != "asc")
        return paged(request, found, self.row)

    @route("GET", ITEM)
    def get_item(self, request, *place):
        return self.row(self._ticket(request, *place))

    @route("POST", PROJECT + "/issues")
    def create_issue(self, request, project):
        fields, person = request.json, caller(request)
        if not 0 < len(fields["title"].strip()) <= 255:
            raise Rejection(400, {"title": ["is blank or too long (maximum is 255 characters)"]})
        body, commands = _extract(fields.get("description", ""))
        labels = _names(fields.get("labels")) if person.member else []
        details = {"labels": labels, "restricted": fields.get("confidential", False)}
        ticket = self.open(fields["title"], body, by=person.name, project=project.lower(), **details)
        self._run(commands, ticket, person)
        return Reply(201, self.row(ticket))

    @route("PUT", ITEM)
    def update_item(self, request, *place):
        ticket, fields, person = self._ticket(request, *place), request.json, caller(request)
        require(person.member or person.name == ticket.author)
        if fields.get("state_event") == "close":
            self.close(ticket, by=person.name)
        elif fields.get("state_event") == "reopen" and state(ticket) == "closed":
            self.reopen(ticket, by=person.name)
        if "description" in fields:
            body, commands = _extract(fields["description"])
            self.edit(ticket, body, by=person.name)
            self._run(commands, ticket, person)
        if person.member:  # From anyone else these are dropped without a word.
            self._triage(ticket, fields, person.name)
        return self.row(ticket)

    def _triage(self, ticket, fields, by):
        if "assignee_ids" in fields:
            people = [IDS[number] for number in fields["assignee_ids"] if number in IDS]
            names = [one.name for one in people if one.member or (self.public and may_read(one, ticket))]
            names = names if self.edition == "premium" else names[:1]
            for name in names:
                self.assign(ticket, name, by=by)
            for name in set(ticket.assignees) - set(names):
                self.unassign(ticket, name, by=by)
        for name in _names(fields.get("add_labels")):
            self.label(ticket, name, by=by)
        for name in _names(fields.get("remove_labels")):
            self.unlabel(ticket, name, by=by)

    def _run(self, commands, ticket, person):
        self.commands += [(person.name, line) for line in commands]
        if person.member and "/close" in map(str.lower, commands):
            self.close(ticket, by=person.name)

    @route("GET", ITEM + "/participants")
    def list_participants(self, request, *place):
        ticket = self._ticket(request, *place)
        commenters = [note.author for note in ticket.comments]
        names = [ticket.author, *ticket.assignees, *reviewers(ticket), *commenters, *ticket.watchers]
        return paged(request, list(dict.fromkeys(names)), user)

    @route("GET", ITEM + "/resource_label_events")
    def list_label_events(self, request, *place):
        return paged(request, list(self.label_events(self._ticket(request, *place))))

    @route("GET", ITEM + "/resource_state_events")
    def list_state_events(self, request, *place):
        return paged(request, self.state_events(self._ticket(request, *place)))

    # Notes.

    @route("GET", ITEM + "/notes")
    def list_notes(self, request, *place):
        ticket = self._ticket(request, *place)
        visible = [note for note in ticket.comments if caller(request).member or not note.restricted]
        notes = [*map(self.note, visible), *self.system_notes(ticket)]
        order = request.query.get("order_by", "created_at")
        notes.sort(key=lambda note: (note[order], note["id"]), reverse=request.query.get("sort") != "asc")
        return paged(request, notes)

    @route("POST", ITEM + "/notes")
    def create_note(self, request, *place):
        ticket, person = self._ticket(request, *place), caller(request)
        if len(request.json["body"]) > 1_000_000:
            raise Rejection(400, "Note is too long (maximum is 1000000 characters)")
        body, commands = _extract(request.json["body"])
        self._run(commands, ticket, person)
        if not body:
            return Reply(202, {"commands_changes": {}, "summary": commands})
        internal = request.json.get("internal", False) and person.member
        return Reply(201, self.note(self.comment(ticket, body, by=person.name, restricted=internal)))

    @route("GET", ITEM + r"/notes/(\d+)")
    @route("PUT", ITEM + r"/notes/(\d+)")
    @route("DELETE", ITEM + r"/notes/(\d+)")
    def one_note(self, request, project, kind, number, note_id):
        ticket, person = self._ticket(request, project, kind, number), caller(request)
        note = next((note for note in ticket.comments if note.id == int(note_id)), None)
        if not note or (note.restricted and not person.member):
            raise Rejection(404, "404 Note Not Found")
        require(request.method == "GET" or note.author == person.name)
        if request.method == "DELETE":
            self.delete_comment(ticket, note, by=person.name)
            return Reply(204)
        if request.method == "PUT":
            body, commands = _extract(request.json["body"])
            self.edit_comment(ticket, note, body, by=person.name)
            self._run(commands, ticket, person)
        return self.note(note)

    # Links.

    @route("GET", PROJECT + r"/issues/(\d+)/links")
    def list_links(self, request, project, number):
        ticket = self._ticket(request, project, "issues", number)
        ends = {"is_blocked_by": ticket.blockers, "blocks": self._dependents.get(ticket, ())}
        return [
            self.row(other) | {"link_type": link_type}
            for link_type, others in ends.items()
            for other in others
            if may_read(caller(request), other) and not is_merge_request(other)
        ]

    @route("POST", PROJECT + r"/issues/(\d+)/links")
    def create_link(self, request, project, number):
        fields, person = request.json, caller(request)
        if self.edition == "community":
            return Reply(400, {"error": "link_type does not have a valid value"})
        source = self._ticket(request, project, "issues", number)
        target = self._ticket(request, fields["target_project_id"], "issues", fields["target_issue_iid"])
        require(person.member)
        if self.edition == "free":
            raise Rejection(403, "Blocked issues not available for current license")
        if target in source.blockers or source in target.blockers:
            raise Rejection(409, "Issue(s) already assigned")
        blocked, blocker = {"is_blocked_by": (source, target), "blocks": (target, source)}[
            fields["link_type"]
        ]
        self.link(blocked, blocker, by=person.name)
        # A link is stored from the blocker's end, however it was asked for.
        ends = {"source_issue": self.row(blocker), "target_issue": self.row(blocked)}
        return Reply(201, ends | {"link_type": "blocks"})


def _names(labels):
    return [name.strip() for name in (labels or "").split(",") if name.strip()]


def _extract(text):
    """The text as GitLab stores it, and the quick actions that it takes out."""
    text = text.replace("\r", "")
    commands = [found[0] for found in FENCE_OR_COMMAND.finditer(text) if found["name"]]
    return FENCE_OR_COMMAND.sub(lambda found: "" if found["name"] else found[0], text).rstrip(), commands
