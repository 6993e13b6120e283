import time

import pytest

from integrations.errors import Refused
from integrations.jira import wiki
from integrations.jira.render import escape, render
from integrations.model import Account
from tests.integrations.jira.builders import SITE, draft

HIDDEN = wiki.INVISIBLE


def rendered(text, **fields):
    body, marker = wiki.unmark(render(draft(text, **fields), SITE, lambda account: f"[~{account}]"))
    assert marker == "aa11"
    return body


@pytest.mark.parametrize(
    ("markdown", "markup"),
    [
        ("## Plan\n\n**Now** *or* ~~never~~", "h2. Plan\n\n*Now* _or_ -never-"),
        ("- a\n  1. b\n- c", "* a\n*# b\n* c"),
        ("|a|b|\n|-|-|\n|1||", "||a||b||\n|1| |"),
        ("> a\n> > b", "{quote}\na\n\nb\n{quote}"),
        ("```python\na[~b]\n```", "{code:python}\na[~b]\n{code}"),
        ("```zig\nx\n```", "{noformat}\nx\n{noformat}"),
        ("[a|b](https://x.example/a|b)", "[a b|https://x.example/a%7Cb]"),
        ("my_var in https://x.example/_a_ is 2 - 1", "my_var in https://x.example/_a_ is 2 - 1"),
        ("{panel} !a.png! f(x)", r"\{panel\} \!a.png! f\(x)"),
        (r"Go\![a](https://x.example) now!", r"Go\![a|https://x.example] now!"),
        ("**{panel}**", r"\{panel\}"),
        ("h1. no heading", f"{HIDDEN}h1. no heading"),
    ],
)
def test_markdown_becomes_wiki_markup(markdown, markup):
    assert rendered(markdown) == markup


@pytest.mark.parametrize(
    "text",
    [
        "[~bob]",
        r"\\[~bob]",
        "&#91;~bob]",
        "<b>[~bob]</b>",
        "[Bob](~bob)",
        "[a|~bob](https://x.example)",
        "`}} [~bob] {{`",
        "```python\n{code}\n[~bob]\n```",
        "```\n{noformat}\n[~bob]\n```",
    ],
)
def test_nothing_typed_is_a_native_mention(text):
    assert wiki.mentions(rendered(text)) == []


def test_handles_are_addressed_outside_code_and_addresses():
    people = {"api": Account(name="a_b"), "web": None}
    text = "**@API**, @web, `@api`, me@api, https://x.example/@api"
    assert rendered(text, people=people) == "*[~a_b]*, agent:web, {{@api}}, me@api, https://x.example/@api"


def test_the_limit_is_measured_after_conversion():
    with pytest.raises(Refused, match="32767"):
        rendered("{}" * 10_000)


def test_endless_emphasis_is_refused():
    with pytest.raises(Refused, match="nested"):
        rendered("*" * 3000 + "a" + "*" * 3000)


def test_a_quoted_marker_is_just_text():
    quoted = "{quote}" + wiki.mark(SITE, "aa11") + "{quote}"
    assert wiki.unmark(quoted) == (quoted, None)


@pytest.mark.parametrize(
    "text",
    [
        "{code:java}[~bob] agent:web{code}",
        "{NOFORMAT}\n[~bob] agent:web\n{noformat}",
        "{quote}[~bob] agent:web{quote}",
        "bq. [~bob] agent:web",
        "{{[~bob] agent:web}}",
        "[agent:web|https://x.example/~bob] https://x.example/agent:web",
        "{anchor:agent:web}",
    ],
)
def test_code_quotes_and_links_say_nothing(text):
    assert (wiki.prose(text).strip(), wiki.mentions(text)) == ("", [])


def test_mentions_of_both_editions():
    text = r"{code} [~accountId:5:a] *[~ann]* [Bob|~bob] [~accountId:5:a] \[~eve]"
    assert wiki.mentions(text) == [Account(id="5:a"), Account(name="ann"), Account(name="bob")]


def test_prose_drops_decoration_and_can_keep_addresses():
    text = f"* *Blocked by:* [A-1|{SITE}/browse/A-1|smart-link]\r\nh2. {{color:red}}a_b{{color}} [WIP]"
    lines = [line.split() for line in wiki.prose(text, links=True).splitlines()]
    assert lines == [["Blocked", "by:", f"{SITE}/browse/A-1"], ["a_b", "[WIP]"]]


def test_an_escaped_line_reads_back():
    line = "Parent: hub:_acme_/-api-#7 [x] {y} *z*"
    assert wiki.prose(escape(line)) == line


@pytest.mark.parametrize("unit", ["{code:x}", "{{", "{{a}", "[", "*", " ", "{code:", "\\{{", "a_"])
def test_scanning_is_linear(unit):
    started = time.process_time()
    wiki.prose(unit * 30_000 + "a")
    assert time.process_time() - started < 1
