"""What can go wrong with a payload or a call. Messages are for people and hold no secret."""


class NotJson(Exception):
    """The body is no JSON object."""


class Unreadable(Exception):
    """The body is JSON of a shape that we don't expect."""


class Ignored(Exception):
    """The event is understood and of no interest."""


class ToolError(Exception):
    """A call to a PM tool failed."""


class Refused(ToolError):
    """The tool said no, and will again. Nothing was written."""


class Missing(Refused):
    """There is no such thing, or the token can't see it."""

    def __init__(self, message: str, *, deleted: bool = False) -> None:
        super().__init__(message)
        self.deleted = deleted
        """Whether the tool says outright that it was deleted."""


class Unsupported(Refused):
    """This tool, edition or plan lacks the feature."""


class Unavailable(ToolError):
    """Try later: an outage, a rate limit or a rejected token. A write may have been applied."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds for which the tool asked us to make no call."""
