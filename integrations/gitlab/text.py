"""Where GitLab's Markdown goes beyond CommonMark: quotes, mentions, closing words, quick actions."""

import re
from collections.abc import Callable

from integrations import markdown
from integrations.gitlab.references import ISSUE, Ref, Site
from integrations.model import Account, Draft

_QUOTE_FENCE = re.compile(r" {0,3}>{3,}\s*")
_MENTION = re.compile(r"(?<!\w)@([A-Za-z0-9_][A-Za-z0-9_.-]*+)(?!/\w)")
_CLOSING_STEMS = ("clos", "fix", "resolv", "implement")
_CLOSING = re.compile(
    r"\b(?:(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?):? ++(?:issues? ++)?"
    r"(https?://[\w.:/-]++|[\w./-]*+#\d++)"
)
_COMMAND = r"(?=/[\w-]++(?!\S))"
_COMMAND_IN_PROSE = re.compile(rf"^[ \t]*+{_COMMAND}")
_COMMAND_AT_MARGIN = re.compile(rf"^{_COMMAND}", re.MULTILINE)
_MARKUP = re.compile(r"[\\`*<\[&~$]|(?<![^\W_])_|^[#>+=-]")


def prose(text: str, *, links: bool = False) -> str:
    """See `Integration.prose`."""
    return markdown.prose(_without_fenced_quotes(text) if ">>>" in text else text, links=links)


def _without_fenced_quotes(text: str) -> str:
    quoted = False

    def blank_if_quoted(line: str) -> str:
        nonlocal quoted
        if _QUOTE_FENCE.fullmatch(line):
            quoted = not quoted
            return ""
        return "" if quoted else line

    return markdown.outside_code(text, blank_if_quoted)


def mentions(text: str) -> list[Account]:
    """`@all` and `@group/subgroup` name no account, and a name never ends in a dot."""
    if "@" not in text:
        return []
    names = dict.fromkeys(name.rstrip(".").lower() for name in _MENTION.findall(prose(text)))
    return [Account(name=name) for name in names if name != "all"]


def closed_by(description: str, site: Site, project: str) -> Ref | None:
    """The first issue that a merge request's description closes, by GitLab's default pattern."""
    lowered = description.lower()
    if not any(stem in lowered for stem in _CLOSING_STEMS):
        return None
    for target in _CLOSING.findall(prose(lowered, links=True)):
        if (ref := site.find(target.rstrip(".:"), project)) and ref.sigil == ISSUE:
            return ref
    return None


def render(draft: Draft, mention: Callable[[Account], str]) -> str:
    return without_commands(markdown.render(draft, mention))


def without_commands(text: str) -> str:
    """The text with no line that GitLab would run as a quick action, such as `/close`."""
    text = markdown.outside_code(text, lambda line: _COMMAND_IN_PROSE.sub(r"\g<0>\\", line))
    # GitLab's versions disagree with each other, and with us, on where a code block ends.
    # An escape would show there, but every version wants the slash at the margin.
    return _COMMAND_AT_MARGIN.sub(" ", text)


def title(text: str) -> str:
    """One line that mentions nobody and is no quick action. Titles have no escapes."""
    return _COMMAND_AT_MARGIN.sub("\N{ZERO WIDTH SPACE}", _unaddressed(" ".join(text.split())))


def with_line(description: str, line: str) -> str | None:
    """The description with a line of plain text as one more paragraph, or `None` if it has it."""
    line = " ".join(line.split())
    paragraph = without_commands(_unaddressed(_MARKUP.sub(r"\\\g<0>", line)))
    spoken = prose(paragraph, links=True).strip()

    def says_it(text: str) -> bool:
        return spoken in map(str.strip, prose(text, links=True).splitlines())

    if not line or says_it(description):
        return None
    longer = f"{description.rstrip()}\n\n{paragraph}".lstrip("\n")
    if not says_it(longer):  # The description ends inside a code block or a quote.
        body, _ = markdown.unmark(description)
        longer = f"{description.removesuffix(body)}{paragraph}\n\n{body}"
    # The whole description is sent again, and with our rights.
    return without_commands(longer)


def _unaddressed(line: str) -> str:
    return re.sub(r"(?<!\w)@(?=\w)", markdown.DEFUSED, line)
