"""Scraps of every markup that we read, from which fuzzers build texts."""

from tests.rig import team

SCRAPS = [
    *"@`[]()<>*_~#!\\{}|&-+.:/ \t\n\ra1é",
    "```", "~~~", "<!--", "-->", "![", "](", "[~", "{{", "}}", "{code}", "{quote}", "{color:",
    "<a ", "<code>", "<?", "&#64;", "> ", "- ", "1. ", "    ", "\n\n", "\r\n", "\x00", "\u202e",
    "http://", "www.", "https://github.com/acme/api/issues/", "agent:", "agent:api", "@api-bot",
    "[~api-bot]", "Blocked by:", "blocked by: ", "Parent: ", "#1", "ENG-1", "acme/api#", "a/", "Closes ",
]  # fmt: skip


def everything(servers):
    """These stand-ins as integrations that only receive, and an agent with an account in each."""
    integrations = {
        name: server.settings() | {"kind": server.kind, "token": None} for name, server in servers.items()
    }
    accounts = {"api": {name: server.account("api-bot") for name, server in servers.items()}}
    return team(
        integrations, [f"{name}:{server.project}" for name, server in servers.items()], accounts=accounts
    )
