"""Writing wiki markup from Markdown, so that nothing a model types acts as a mention or a macro."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from integrations.errors import Refused
from integrations.jira.wiki import INVISIBLE, mark
from integrations.model import AGENT_PREFIX, Account, Draft

TEXT_LIMIT = 32_767

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_ADDRESS = r"https?://[^\s\[\]{}|\\!]++"
_SPECIAL = re.compile(
    rf"""
      (?P<plain>{_ADDRESS} | (?<=[^\W_])[-*_+^~](?=[^\W_]) | (?<=[ ])[-*_+^~](?=[ ]))
    | (?P<backslash>\\(?![^\W_]))
    | (?P<block>^(?=[ ]*+(?:h[1-6]|bq)\.))
    | [-*_+^~\[\]{{}}|] | ^\# | !(?=\S) | \?(?=\?) | \((?=(?:[xyni/]|on|off)\))  # The last are emoticons.
    """,
    re.VERBOSE,
)
_ADDRESS_OR_HANDLE = re.compile(rf"{_ADDRESS}|(?<![^\W_])@(\w(?:[\w./-]*\w)?)")
_BLOCK_END = re.compile(r"\{(?=noformat|quote)", re.IGNORECASE)
_ESCAPED_OPENER = re.compile(r"\\[\[{!|]")
_IMAGE_OPENER = re.compile(r"(?<!\\)!(?=\S)")  # Ends one piece of text, and is followed by another.
_EFFECTS = {"strong": "*", "em": "_", "s": "-"}
# Data Center prints an error above a code block in a language that it doesn't know.
_LANGUAGE = re.compile(r"bash|c|c\+\+|css|go|html|java|javascript|js|json|php|python|ruby|sh|sql|xml|yaml")


def render(draft: Draft, site: str, mention: Callable[[Account], str]) -> str:
    """A draft as Jira should get it: marker, signature, then the addressed text."""
    try:
        blocks = Node(_PARSER.parse(draft.text)).children
        text = _Writer(draft, mention).blocks(blocks)
    except RecursionError as error:
        raise Refused("The text's emphasis is nested too deeply.") from error
    if draft.signature:
        opening = f"*{escape(draft.signature)}* (via Leadhand)\n\n"
    else:
        opening = "\n" if blocks and blocks[0].type != "paragraph" else ""
    return within_limit(mark(site, draft.marker) + opening + text)


def within_limit(text: str) -> str:
    length = len(text.encode("utf-16-le", "surrogatepass")) // 2  # As Java counts.
    if length > TEXT_LIMIT:
        raise Refused(f"The text is {length} characters in Jira's markup, and the limit is {TEXT_LIMIT}.")
    return text


def escape(text: str) -> str:
    """One line as markup that shows exactly that line."""
    return _SPECIAL.sub(_escaped, text)


def link(text: str, address: str) -> str:
    """A link whose text is already markup. Any target but a web or mail address might be a mention."""
    if not address.lower().startswith(("http://", "https://", "mailto:")):
        return f"{text} ({escape(address)})"
    address = quote(address, safe="%/:?#@&=+,;$()*'", errors="replace")
    return f"[{text}|{address}]" if text else f"[{address}]"


def code_block(code: str, language: str = "") -> str:
    code = _BLOCK_END.sub("{" + INVISIBLE, code.rstrip("\n"))  # There is no escape inside a block.
    if _LANGUAGE.fullmatch(language) and "{code" not in code.lower():
        return f"{{code:{language}}}\n{code}\n{{code}}"
    return f"{{noformat}}\n{code}\n{{noformat}}"


def _escaped(found: re.Match[str]) -> str:
    if found.lastgroup == "plain":
        return found[0]
    # A backslash can't be escaped, since two are a line break. Nor can `h1.`.
    return found[0] + INVISIBLE if found.lastgroup else "\\" + found[0]


class _Writer:
    def __init__(self, draft: Draft, mention: Callable[[Account], str]) -> None:
        self._people = draft.people
        self._mention = mention

    def blocks(self, nodes: Iterable[Node], *, quoted: bool = False) -> str:
        return "\n\n".join(self._block(node, "", quoted) for node in nodes)

    def _block(self, node: Node, bullets: str, quoted: bool) -> str:
        match node.type:
            case "heading":
                return f"{node.tag}. {self._inline(node)}"
            case "fence" | "code_block":
                return code_block(node.content, node.info.strip().lower())
            case "blockquote":
                inside = self.blocks(node.children, quoted=True)
                return inside if quoted else f"{{quote}}\n{inside}\n{{quote}}"  # Quotes don't nest.
            case "bullet_list" | "ordered_list":
                bullets += "*" if node.type == "bullet_list" else "#"
                return "\n".join(self._item(item, bullets, quoted) for item in node.children)
            case "table":
                return "\n".join(self._row(row) for section in node.children for row in section.children)
            case "hr":
                return "----"
        return self._inline(node)

    def _item(self, item: Node, bullets: str, quoted: bool) -> str:
        # A blank line would end the list.
        return f"{bullets} " + "\n".join(self._block(node, bullets, quoted) for node in item.children)

    def _row(self, row: Node) -> str:
        bar = "||" if row.children[0].type == "th" else "|"
        return bar + bar.join(self._inline(cell) or " " for cell in row.children) + bar

    def _inline(self, node: Node) -> str:
        match node.type:
            case "text":
                return self._addressed(node.content.replace("\n", " "))
            case "code_inline":
                return f"{{{{{escape(node.content.strip())}}}}}" if node.content.strip() else " "
            case "softbreak" | "hardbreak":
                return "\n"
            case "link" | "image":
                words = "".join(part.content for part in node.walk() if part.type in ("text", "code_inline"))
                # Jira reads a bar or bracket in a link's text as the link's own, even when it is escaped.
                text = escape(re.sub(r"[\[\]|\n]", " ", words).strip())
                return link(text, str(node.attrs.get("href") or node.attrs.get("src") or ""))
        inside = _IMAGE_OPENER.sub(r"\\!", "".join(map(self._inline, node.children)))
        # Cloud reads emphasized text twice, the second time without its escapes.
        effect = "" if _ESCAPED_OPENER.search(inside) else _EFFECTS.get(node.type, "")
        return effect + inside + effect

    def _addressed(self, text: str) -> str:
        """Escaped text with its known handles as mentions. To Jira any other `@name` is only text."""
        parts, position = [], 0
        for found in _ADDRESS_OR_HANDLE.finditer(text):
            if (handle := (found[1] or "").lower()) in self._people:
                account = self._people[handle]
                parts.append(escape(text[position : found.start()]))
                parts.append(self._mention(account) if account else AGENT_PREFIX + handle)
                position = found.end()
        return "".join(parts) + escape(text[position:])
