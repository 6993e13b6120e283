"""A YAML file as plain values that remember their lines, with `${VARIABLES}` filled in."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from crew.config import ConfigError

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

MOST_BYTES = 5_000_000
MOST_VALUES = 200_000
DEEPEST = 100

_VARIABLE = re.compile(r"\$(\$?)\{([^}]*)\}")
_SYNTAX_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'{'": 'Inside `{...}` or `[...]`, put a variable in quotes: "${NAME}".',
    "mapping values": "Quote a value that holds `: `, or look for bad indentation or a no-break space.",
}


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "there is no such thing"."""
    known = sorted(known)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean `{nearest[0]}`?"
    return f"Choose from: {', '.join(known[:30])}." if known else "None is defined."


class Document:
    """Every scalar stays text, so `no` and `007` mean what they say; the schema converts them."""

    def __init__(self, path: Path, variables: Mapping[str, str]) -> None:
        self._path = path
        self._variables = variables
        self._lines: dict[Place, int] = {}
        self._problems: list[tuple[int, str]] = []
        root = self._parse()
        self.data: Any = {} if root is None else self._convert(root, ())
        self.raise_problems()

    def complain(self, place: Place, message: str) -> None:
        place = _folded(place)
        while place and place not in self._lines:
            place = place[:-1]
        self._problems.append((self._lines.get(place, 1), message))

    def raise_problems(self) -> None:
        if self._problems:
            lines = (f"{self._path}:{line}: {message}" for line, message in sorted(set(self._problems)))
            raise ConfigError("\n".join(lines))

    def _parse(self) -> yaml.Node | None:
        try:
            if self._path.stat().st_size > MOST_BYTES:
                raise ConfigError(f"{self._path}: the file is larger than {MOST_BYTES // 10**6} MB.")
            root: yaml.Node | None = yaml.compose(self._path.read_bytes(), yaml.SafeLoader)
        except OSError as error:
            raise ConfigError(
                f"{self._path}: {error.strerror}. `leadhand up` writes a starter file."
            ) from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = next((hint for sign, hint in _SYNTAX_HINTS.items() if sign in str(error.problem)), "")
            raise ConfigError(
                f"{self._path}:{line}: not valid YAML: {error.problem}. {hint}".strip()
            ) from None
        except yaml.reader.ReaderError as error:
            raise ConfigError(
                f"{self._path}: {error.reason} at byte {error.position}. Save it as UTF-8."
            ) from None
        except RecursionError:
            raise ConfigError(f"{self._path}: the file is nested too deeply.") from None
        return root

    def _convert(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(_folded(place), node.start_mark.line + 1)
        if len(place) > DEEPEST or len(self._lines) > MOST_VALUES:
            raise ConfigError(f"{self._path}: the file is nested too deeply, or its aliases expand too far.")
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, index)) for index, item in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        return _VARIABLE.sub(lambda found: self._fill(found, place), node.value)

    def _convert_mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        keys = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in keys:
                self._problems.append((key.start_mark.line + 1, f"`{key.value}` is given twice. Remove one."))
            keys.add(name)
            self._lines[_folded((*place, name))] = key.start_mark.line + 1
        own = {str(key.value): self._convert(value, (*place, str(key.value))) for key, value in node.value}
        merged = own.pop("<<", None)
        for defaults in merged if isinstance(merged, list) else [merged]:
            own = defaults | own if isinstance(defaults, dict) else own
        return own

    def _fill(self, found: re.Match[str], place: Place) -> str:
        escaped, name = found[1], found[2].strip()
        if escaped:
            return found[0][1:]
        if name not in self._variables:
            nearest = difflib.get_close_matches(name.upper(), self._variables, n=1, cutoff=0.8)
            hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
            self.complain(place, f"the variable `{name}` is not set. Export it, or put it in `.env`.{hint}")
        return self._variables.get(name, "")


def _folded(place: Place) -> Place:
    return tuple(step.lower() if isinstance(step, str) else step for step in place)
