"""A checked configuration, indexed for the questions that are asked of it."""

from collections.abc import Mapping
from typing import Any

from crew.config.schema import Config, ModelSettings, Phase
from crew.directory import Directory
from crew.keys import Keys
from crew.org import OrgChart
from integrations.protocol import Integration


class Crew:
    def __init__(self, config: Config, integrations: Mapping[str, Integration[Any]]) -> None:
        self.config = config
        self.integrations = integrations
        self.org = OrgChart(config, Keys(integrations).project)
        self.keys = Keys(integrations, configured=self.org)
        self.directories = {name: Directory(tool, self.org.roles) for name, tool in integrations.items()}

    def models_for(self, handle: str, phase: Phase) -> list[ModelSettings]:
        """The role's model for a phase, then its fallbacks. Empty if there is none."""
        role, models = self.org.roles[handle], self.config.models
        name = (
            role.models.get(phase)
            or role.model
            or ("default" if "default" in models else next(iter(models), None))
        )
        chain: dict[str, ModelSettings] = {}
        while name and name not in chain:
            chain[name] = models[name]
            name = models[name].fallback
        return list(chain.values())
