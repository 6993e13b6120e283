"""The variables that a configuration can use."""

import os
from pathlib import Path

from dotenv import dotenv_values

from crew.config import ConfigError


def environment(config: Path) -> dict[str, str]:
    """The process's variables, over those of the `.env` beside the configuration."""
    path = config.parent / ".env"
    try:
        saved = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: this is not UTF-8. Save it as UTF-8.") from None
    return {name: value for name, value in saved.items() if value is not None} | dict(os.environ)
