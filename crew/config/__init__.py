"""`leadhand.yaml`, from the file to a checked `Crew`."""


class ConfigError(Exception):
    """One line for each problem: where it is, what is wrong, and what to do."""
