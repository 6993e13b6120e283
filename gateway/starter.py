"""The configuration that `leadhand up` writes when there is none."""

from importlib.resources import files

from gateway.home import Home

MODELS = {
    "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5-6",
    "OPENAI_API_KEY": "openai:gpt-6.1-sol",
}


def key_variable(home: Home) -> str | None:
    """The first of the providers' key variables that is set."""
    return next(filter(home.variable, MODELS), None)


def write_starter(home: Home) -> bool:
    """Write it if there is no file, or if the untouched one lacks a model that there is now a key for."""
    variable = key_variable(home)
    if home.config.exists() and not (variable and home.config.read_bytes() == _starter(None).encode()):
        return False
    home.config.parent.mkdir(parents=True, exist_ok=True)
    home.config.write_text(_starter(variable), "utf-8")
    return True


def _starter(variable: str | None) -> str:
    example = variable or next(iter(MODELS))
    lines = ["models:", "  default:", f"    model: {MODELS[example]}", f"    api_key: ${{{example}}}"]
    models = "\n".join(line if variable else f"# {line}" for line in lines)
    return (files("gateway") / "starter.yaml").read_text("utf-8").replace("MODELS", models)
