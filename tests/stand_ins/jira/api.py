"""The REST routes that both editions have."""

from tests.stand_ins.jira import jql
from tests.stand_ins.jira.site import Site, date
from tests.stand_ins.pm_tool import PEOPLE, now
from tests.stand_ins.server import Reply, route

API = "/rest/api/2"
ISSUE = API + "/issue/([^/]+)"
TEXT_LIMIT = 32_767


class Rejection(Exception):
    def __init__(self, status, *messages, **by_field):
        self.reply = Reply(status, {"errorMessages": list(messages), "errors": by_field})


class Api(Site):
    def __init__(self, *, public=False):
        super().__init__(public=public)
        self.unindexed = set()
        """Tickets that search doesn't show yet."""
        self.page_limit = 100
        self.screen = ["summary", "description", "assignee", "labels", "parent", "components"]
        """The fields that an issue can be created with."""
        self.required = ["summary"]
        self.transition_screen = {}
        """The fields of each transition into a done status, and whether they are required."""
        self._callers = {self.authorization(name): name for name in PEOPLE}

    def answer(self, request):
        request.person = self._callers.get(request.headers.get("authorization"))
        if request.person is None:
            return self.answer_guest(request)
        try:
            return super().answer(request)
        except Rejection as rejection:
            return rejection.reply

    def find(self, request, name, *, to_change=False):
        ticket = self.by_name.get(str(name).upper())
        if not (ticket and self._visible(ticket, request.person)):
            raise Rejection(404, "Issue does not exist or you do not have permission to see it.")
        if to_change and not PEOPLE[request.person].member:
            raise Rejection(403, "You do not have permission to edit issues in this project.")
        return ticket

    def found(self, request):
        tickets = (t for t in self.tickets if t not in self.unindexed and self._visible(t, request.person))
        try:
            return jql.select(request.query["jql"], tickets, request.person)
        except ValueError as error:
            raise Rejection(400, f"Error in the JQL Query: {error}") from error

    def page(self, request, entries, name, show=lambda entry: entry):
        start, size = int(request.query.get("startAt", 0)), self.page_size(request)
        shown = [show(entry) for entry in entries[start : start + size]]
        return {"startAt": start, "maxResults": size, "total": len(entries), name: shown}

    def page_size(self, request):
        limit = self.page_limit * (10 if request.query.get("fields") == "updated" else 1)
        return min(int(request.query.get("maxResults", 50)), limit)

    def projects(self):
        keys = {self.project, *(ticket.project for ticket in self.tickets)}
        return [self.show_project(key) for key in sorted(keys)]

    def _visible(self, ticket, person):
        return ticket.state != "deleted" and (PEOPLE[person].member or ticket.author == person)

    @route("GET", API + "/myself")
    def get_myself(self, request):
        return self.show_user(request.person)

    @route("GET", API + "/serverInfo")
    def get_server_info(self, request):
        return {"baseUrl": self.url, "serverTime": date(now())}

    @route("GET", ISSUE)
    def get_issue(self, request, name):
        ticket = self.find(request, name)
        shown = self.show_issue(ticket, set(request.query.get("fields", "").split(",")) - {""})
        if request.query.get("expand") == "changelog":
            histories = self.show_histories(ticket)
            shown["changelog"] = {"total": len(histories), "histories": self.embedded_histories(histories)}
        return shown

    @route("GET", API + "/issue/createmeta/[^/]+/issuetypes")
    def get_types(self, request):
        return self.page(request, self.types, self.createmeta_lists[0], self.show_type)

    @route("GET", API + r"/issue/createmeta/[^/]+/issuetypes/(\d+)")
    def get_screen(self, request, type_id):
        fields = self.screen_of(self.types[int(type_id) - 10_000])
        return self.page(request, fields, self.createmeta_lists[1])

    def screen_of(self, type):
        return [{"fieldId": name, "required": name in self.required} for name in self.screen]

    @route("POST", API + "/issue")
    def post_issue(self, request):
        fields = dict(request.json["fields"])
        project, type = fields.pop("project")["key"], self.types[int(fields.pop("issuetype")["id"]) - 10_000]
        _check_screen(fields, {field["fieldId"]: field["required"] for field in self.screen_of(type)})
        if len(fields["summary"]) > 255 or "\n" in fields["summary"]:
            raise Rejection(400, summary="The summary must be one line of at most 255 characters.")
        parent = self.parent_in(request, fields, type)
        nests = parent and parent.project == project and self.type(parent) not in ("Epic", "Sub-task")
        if type == "Sub-task" and not nests:
            raise Rejection(400, parent="Given parent issue does not belong to appropriate hierarchy.")
        ticket = self.open(
            fields["summary"],
            self.stored(fields.get("description", "")),
            by=request.person,
            project=project,
            labels=fields.get("labels", []),
            parent=parent,
            extra={"type": type, "fields": fields},
        )
        return Reply(201, self.show_stub(ticket))

    @route("PUT", ISSUE)
    def put_issue(self, request, name):
        ticket = self.find(request, name, to_change=True)
        for edit in request.json.get("update", {}).get("labels", []):
            ((verb, label),) = edit.items()
            if " " in label:
                raise Rejection(400, labels=f"The label '{label}' contains spaces which is invalid.")
            (self.label if verb == "add" else self.unlabel)(ticket, label, by=request.person)
        if "description" in request.json.get("fields", {}):
            self.edit(ticket, self.stored(request.json["fields"]["description"]), by=request.person)
        return Reply(204)

    @route("PUT", ISSUE + "/assignee")
    def put_assignee(self, request, name):
        ticket, identity = self.find(request, name, to_change=True), request.json.get(self.assignee_field, "")
        assignable = {
            self.show_user(p.name)[self.assignee_field]: p.name for p in PEOPLE.values() if p.member
        }
        if identity is None:
            for person in list(ticket.assignees):
                self.unassign(ticket, person, by=request.person)
        elif identity in assignable:
            self.assign(ticket, assignable[identity], by=request.person)
        else:
            raise Rejection(400, assignee=f"User '{identity}' cannot be assigned issues.")
        return Reply(204)

    @route("GET", ISSUE + "/comment")
    def get_comments(self, request, name):
        ticket = self.find(request, name)
        notes = ticket.comments[:: -1 if request.query.get("orderBy") == "-created" else 1]

        def show(note):
            internal = [{"key": "sd.public.comment", "value": {"internal": note.restricted == "internal"}}]
            expanded = request.query.get("expand") == "properties"
            return self.show_note(ticket, note) | ({"properties": internal} if expanded else {})

        return self.page(request, notes, "comments", show)

    @route("POST", ISSUE + "/comment")
    def post_comment(self, request, name):
        ticket, body = self.find(request, name), self.stored(request.json["body"])
        internal = {"key": "sd.public.comment", "value": {"internal": True}} in request.json.get(
            "properties", []
        )
        restricted = "internal" if internal else request.json.get("visibility", False)
        note = self.comment(ticket, body, by=request.person, restricted=restricted)
        return Reply(201, self.show_note(ticket, note))

    @route("PUT", ISSUE + r"/comment/(\d+)")
    def put_comment(self, request, name, note_id):
        ticket, note = self._own_note(request, name, note_id)
        self.edit_comment(ticket, note, self.stored(request.json["body"]), by=request.person)
        return self.show_note(ticket, note)

    @route("DELETE", ISSUE + r"/comment/(\d+)")
    def remove_comment(self, request, name, note_id):
        self.delete_comment(*self._own_note(request, name, note_id), by=request.person)
        return Reply(204)

    def _own_note(self, request, name, note_id):
        ticket = self.find(request, name)
        note = next((note for note in ticket.comments if note.id == int(note_id)), None)
        if note is None:
            raise Rejection(404, f"Can not find a comment for the id: {note_id}.")
        if note.author != request.person:
            raise Rejection(400, "You do not have the permission to edit this comment.")
        return ticket, note

    def stored(self, text):
        if len(text) > TEXT_LIMIT:
            raise Rejection(400, body="The entered text is too long.")
        return text

    @route("GET", ISSUE + "/transitions")
    def get_transitions(self, request, name):
        ticket = self.find(request, name)
        targets = [status for status in self.statuses if status != self.step(ticket).status]
        allowed = targets if PEOPLE[request.person].member else []
        return {"transitions": [self._show_transition(status) for status in allowed]}

    @route("POST", ISSUE + "/transitions")
    def post_transition(self, request, name):
        ticket, fields = self.find(request, name), request.json.get("fields", {})
        offered = {one["id"]: one for one in self.get_transitions(request, name)["transitions"]}
        if not (chosen := offered.get(request.json["transition"]["id"])):
            raise Rejection(400, "The transition is not valid for this issue.")
        _check_screen(fields, {name: field["required"] for name, field in chosen["fields"].items()})
        given = fields.get("resolution", {}).items()
        resolution = next((r for r in self.resolutions if given & self.show_resolution(r).items()), None)
        self.transition(ticket, chosen["to"]["name"], resolution, by=request.person)
        return Reply(204)

    def _show_transition(self, status):
        screen = self.transition_screen if self.statuses[status] == "done" else {}
        fields = {name: {"required": required} for name, required in screen.items()}
        if "resolution" in fields:
            fields["resolution"]["allowedValues"] = list(map(self.show_resolution, self.resolutions))
        to = self.show_status(status)
        return {"id": to["id"][-2:] + "1", "name": f"Go to {status}", "to": to, "fields": fields}

    @route("GET", API + "/issueLinkType")
    def get_link_types(self, request):
        return {"issueLinkTypes": [{"name": name} for name in self.link_types]}

    @route("POST", API + "/issueLink")
    def post_link(self, request):
        if (type := request.json["type"]["name"]) not in self.link_types:
            raise Rejection(404, f"No issue link type with name '{type}' found.")
        blocker = self.find(request, request.json["inwardIssue"]["key"])
        blocked = self.find(request, request.json["outwardIssue"]["key"], to_change=True)
        if type == self.link_types[0]:
            self.link(blocked, blocker, by=request.person)
        return Reply(201)

    @route("GET", ISSUE + "/watchers")
    def get_watchers(self, request, name):
        watchers = self.find(request, name).watchers
        return {"watchCount": len(watchers), "watchers": list(map(self.show_user, watchers))}


def _check_screen(fields, screen):
    unknown = dict.fromkeys(fields.keys() - screen.keys(), "It is not on the appropriate screen, or unknown.")
    missing = {
        name: "It is required." for name, required in screen.items() if required and not fields.get(name)
    }
    if unknown or missing:
        raise Rejection(400, **unknown, **missing)
