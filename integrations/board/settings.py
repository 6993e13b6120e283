"""The board needs no settings."""

from typing import Self

from pydantic import model_validator

from integrations.settings import Settings


class BoardSettings(Settings):
    @model_validator(mode="after")
    def _has_no_secrets(self) -> Self:
        if self.token or self.webhook_secret:
            raise ValueError("the board takes no `token` or `webhook_secret`; remove it")
        return self

    @property
    def can_call(self) -> bool:
        return True
