import time

import pytest

from integrations.gitlab import text
from integrations.gitlab.references import Site
from tests.integrations.gitlab.builders import integration

GITLAB = integration(url="https://code.example.com/gitlab")
ROOT = "https://code.example.com/gitlab"


@pytest.mark.parametrize(
    ("typed", "ref"),
    [
        ("Acme/Core/API#07", "acme/core/api#7"),
        ("#7", "acme/core/api#7"),
        ("!3", "acme/core/api!3"),
        ("web#7", "acme/core/web#7"),
        (f"{ROOT}/acme/web/-/issues/7#note_1", "acme/web#7"),
        (f"{ROOT}/acme/web/issues/7", "acme/web#7"),
        (f"{ROOT}/acme/web/-/issues/incident/7", "acme/web#7"),
        (f"{ROOT}/acme/a/b/-/work_items/7?show=1", "acme/a/b#7"),
        (f"{ROOT}/acme/web/-/merge_requests/3/diffs", "acme/web!3"),
        (f"{ROOT}/groups/acme/core/-/work_items/3", None),
        (f"{ROOT}.evil.example/acme/web/-/issues/7", None),
        ("https://gitlab.com/acme/web/-/issues/7", None),
        ("#" + "9" * 5000, None),
    ],
)
def test_references(typed, ref):
    assert GITLAB.reference(typed, "acme/core/api") == ref


def test_a_short_reference_needs_a_project():
    assert GITLAB.reference("#7") is GITLAB.reference("web#7") is None


def test_projects_nest_and_patterns_end_in_a_star():
    names = ["Acme/Core/API", "acme/*", "acme/core/api-*", "acme", "acme/*/api", "acme/api#7"]
    assert list(map(GITLAB.project, names)) == [
        "acme/core/api",
        "acme/*",
        "acme/core/api-*",
        None,
        None,
        None,
    ]
    assert GITLAB.project_of("acme/core/api!3") == "acme/core/api"


@pytest.mark.parametrize(
    ("said", "names"),
    [
        ("Ask @Ann.Lee. Or @bob_2, or @ann.lee", ["ann.lee", "bob_2"]),
        ("@all, @acme/backend, ann@example.com, `@code`", []),
        ("> @quoted\n\n>>>\n@quoted\n\n@still\n>>>\n@ann", ["ann"]),
        ("```\n>>>\n```\n@ann", ["ann"]),
    ],
)
def test_mentions(said, names):
    assert [account.name for account in GITLAB.mentions(said)] == names


@pytest.mark.parametrize(
    ("description", "ref"),
    [
        ("Adds a login.\n\nCloses #5, #6", "acme/api#5"),
        ("This **fixes** issue web#5.", "acme/web#5"),
        ("Implements: other/deep/app#5", "other/deep/app#5"),
        (f"Resolves {ROOT}/acme/web/-/issues/5.", "acme/web#5"),
        ("Related to #5. It prefixes #6 and closes !7.", None),
        ("`Closes #5`\n\n<!-- Closes #6 -->\n\n> Closes #7", None),
    ],
)
def test_what_a_merge_request_closes(description, ref):
    found = text.closed_by(description, Site("gitlab", ROOT), "acme/api")
    assert (found and str(found)) == ref


@pytest.mark.parametrize(
    ("said", "sent"),
    [
        ("Done.\r\n/CLOSE\r/assign me", "Done.\n\\/CLOSE\n\\/assign me"),
        ("/usr/bin/env fails, and/or /close", "/usr/bin/env fails, and/or /close"),
        ("```\n/etc/hosts\n// comment\n```", "```\n/etc/hosts\n// comment\n```"),
        (">>>\n```\n>>>\n/merge", ">>>\n```\n>>>\n /merge"),
    ],
)
def test_only_commands_are_defused(said, sent):
    assert text.without_commands(said) == sent == text.without_commands(sent)


def test_a_line_is_not_lost_in_an_open_code_block():
    longer = text.with_line("<!-- leadhand:aa -->\n\n```\nlog", "Blocked by: #3")
    assert longer == "<!-- leadhand:aa -->\n\nBlocked by: #3\n\n```\nlog"
    assert text.with_line(longer, "Blocked by: #3") is None


def test_a_line_stays_plain_text():
    line = "Blocked by: gitlab:acme/_core_/a*b*#7"
    assert text.prose(text.with_line("", line), links=True) == line


@pytest.mark.parametrize("unit", ["@a", "@a.", "a/", "fix ", "closes a/", "/a", " ", "https://"])
def test_scanning_is_linear(unit):
    long, started = "fix @" + unit * (100_000 // len(unit)), time.process_time()
    GITLAB.mentions(long)
    GITLAB.reference(f"{ROOT}/{long[5:]}")
    GITLAB.project(long[5:])
    text.closed_by(long, Site("gitlab", ROOT), "acme/api")
    text.without_commands(long[5:])
    assert time.process_time() - started < 2
