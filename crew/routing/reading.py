"""What an issue's or a comment's text asks for: mentions, `Blocked by:` lines and commands."""

import re

from msgspec import Struct

from crew.config.schema import NAME
from crew.crew import Crew
from crew.directory import BOT
from integrations.model import AGENT_PREFIX, split_key
from integrations.notification import Event, ExternalNotification

LONGEST_TEXT = 1_000_000
"""Characters that are read. No tool accepts more."""
MOST_BLOCKERS = 100

BLOCKED_BY = "Blocked by"
PARENT = "Parent"

_HANDLE = re.compile(rf"(?<![\w@/:.-]){AGENT_PREFIX}({NAME})(?![\w@-])")
_RELATION = re.compile(
    r"^[ \t*_#+-]{0,12}(?:\d{1,3}[.)] )?(?:\[[ x]\] )?(blocked[ \xa0-]by|parent)[*_]{0,2} ?:(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_COMMAND = re.compile(r"\s*leadhand[ \t\xa0]+(stop|retry|approve|reject|plan)\b", re.IGNORECASE)


class Reading(Struct):
    mentioned: list[str] = []
    """The agents, and `BOT`, that the act's own words newly address."""
    blockers: list[str] = []
    parent: str | None = None
    command: str | None = None


def words_of(notification: ExternalNotification) -> str:
    """The text that the act wrote."""
    if notification.comment:
        return notification.comment.body
    if notification.event == Event.CREATED or notification.text_edited:
        return notification.issue.body or ""
    return ""


def read(crew: Crew, integration: str, notification: ExternalNotification) -> Reading:
    reading = Reading(mentioned=mentioned(crew, integration, words_of(notification)))
    if reading.mentioned and notification.previous_text:
        before = mentioned(crew, integration, notification.previous_text)
        reading.mentioned = [handle for handle in reading.mentioned if handle not in before]
    if notification.comment and (command := _COMMAND.match(notification.comment.body)):
        reading.command = command[1].lower()
    if notification.issue.key and notification.issue.body:
        reading.blockers, reading.parent = relations(crew, notification.issue.key, notification.issue.body)
    return reading


def mentioned(crew: Crew, integration: str, text: str) -> list[str]:
    tool, directory = crew.integrations[integration], crew.directories[integration]
    text = text[:LONGEST_TEXT]
    found: list[str] = []
    if text and (directory.has_agent_accounts or tool.settings.account):
        found += map(directory.holder, tool.mentions(text))
    if AGENT_PREFIX in text.lower():
        found += _HANDLE.findall(tool.prose(text).lower())
    return [handle for handle in dict.fromkeys(found) if handle in directory.agents or handle == BOT]


def relations(crew: Crew, key: str, description: str) -> tuple[list[str], str | None]:
    """The blockers and the parent that lines of an issue's description name."""
    description = description[:LONGEST_TEXT]
    lowered = description.lower()
    if "blocked" not in lowered and "parent" not in lowered:
        return [], None
    blockers: dict[str, None] = {}
    parent = None
    for name, rest in _RELATION.findall(crew.integrations[split_key(key)[0]].prose(description, links=True)):
        words = (word.strip("*_()[]<>{}.:?!`") for word in re.split(r"[\s,;]+", rest))
        keys = [found for word in words if word and (found := crew.keys.issue(word, near=key))]
        if name.lower() == PARENT.lower():
            parent = parent or next(iter(keys), None)
        else:
            blockers |= dict.fromkeys(keys)
    return sorted(list(blockers)[:MOST_BLOCKERS]), parent
