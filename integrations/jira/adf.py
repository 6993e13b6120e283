"""Atlassian Document Format, Cloud's own form of rich text, as far as we need it."""

from typing import Any

from integrations.jira.render import code_block, escape, link

Document = dict[str, Any]

_MAX_DEPTH = 40


def with_paragraph(document: Document | None, line: str) -> Document:
    document = document or {"type": "doc", "version": 1}
    paragraph = {"type": "paragraph", "content": [{"type": "text", "text": line}]}
    return {**document, "content": [*_list(document.get("content")), paragraph]}


def to_wiki(node: object, depth: int = 0) -> str:
    """Wiki markup with the same words, mentions, links, code and quotes. Takes any JSON."""
    if not isinstance(node, dict) or depth > _MAX_DEPTH:
        return ""
    children = _list(node.get("content"))
    match node:
        case {"type": "text", "text": str(text)}:
            return _marked(text, _list(node.get("marks")))
        case {"type": "mention", "attrs": {"id": str(account_id)}}:
            return f"[~accountid:{account_id}]"
        case {"type": "inlineCard" | "blockCard", "attrs": {"url": str(address)}}:
            return link("", address)
        case {"type": "hardBreak"}:
            return "\n"
        case {"type": "codeBlock"}:
            return code_block("".join(str(c.get("text", "")) for c in children if isinstance(c, dict)))
    parts = [to_wiki(child, depth + 1) for child in children]
    if node.get("type") == "blockquote":
        return "{quote}" + "\n".join(parts) + "{quote}"
    return ("" if node.get("type") in ("paragraph", "heading", "taskItem") else "\n\n").join(parts)


def _marked(text: str, marks: list[object]) -> str:
    for mark in marks:
        match mark:
            case {"type": "code"}:
                return f"{{{{{escape(text)}}}}}"
            case {"type": "link", "attrs": {"href": str(address)}}:
                return link(escape(text), address)
    return escape(text)


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []
