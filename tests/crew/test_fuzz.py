"""No payload and no text, however mangled, does worse than to be unreadable."""

import json
from contextlib import ExitStack, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crew.delivery import rehearse
from crew.routing.reading import mentioned, relations
from integrations import markdown
from integrations.errors import NotJson
from integrations.model import Draft
from tests.hostile_text import SCRAPS, everything
from tests.rig import crew_of
from tests.stand_ins.catalogue import STAND_INS, stand_in

texts = st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts
    | st.sampled_from(
        ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00", "2026-01-01T00:00:00", "a b/c d", ""]
    ),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "name", "key"]), inner)
    ),
    max_leaves=3,
)
every_tool = pytest.mark.parametrize("name", STAND_INS)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ExitStack() as stack:
        servers = {name: stack.enter_context(stand_in(name)) for name in STAND_INS}
        for server in servers.values():
            first, second = server.open("One", "@api-bot"), server.open("Two", labels=["agent:web"])
            server.assign(first, "api-bot")
            server.link(second, first)
            server.edit_comment(first, server.comment(first, "Hello"), "agent:web")
            server.close(first)
        yield crew_of(everything(servers), tmp_path_factory.mktemp("fuzz")), servers


def places(value):
    for place in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, place
        yield from places(value[place])


@every_tool
@settings(max_examples=150)
@given(data=st.data())
def test_a_mangled_payload_never_breaks_routing(world, name, data):
    crew, servers = world
    headers, body = data.draw(st.sampled_from(servers[name].sent))
    payload = json.loads(body)
    for _ in range(data.draw(st.integers(1, 3))):
        holder, place = data.draw(st.sampled_from(list(places(payload))))
        holder[place] = data.draw(values)
    body = json.dumps(payload).encode()[: data.draw(st.sampled_from([None] * 9 + [100]))]
    with suppress(NotJson):
        report = rehearse(crew, name, {header.lower(): value for header, value in headers.items()}, body)
        assert "Leadhand failed" not in report.why


@every_tool
@given(text=texts)
def test_any_text_names_only_real_agents_and_canonical_keys(world, name, text):
    crew, servers = world
    key = f"{name}:{servers[name].ref(servers[name].tickets[0])}"
    assert set(mentioned(crew, name, text)) <= set(crew.org.agents)
    assert all(
        crew.keys.issue(blocker) == blocker for blocker in relations(crew, key, f"Blocked by: {text}")[0]
    )


@given(text=texts)
def test_what_an_agent_writes_mentions_no_stranger(world, text):
    written = markdown.render(Draft(text=text, marker="aa"))
    assert world[0].integrations["github"].mentions(written) == []
