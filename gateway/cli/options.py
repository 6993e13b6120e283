"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Config = Annotated[
    Path | None, Parameter(help="The configuration. Default: LEADHAND_CONFIG, or leadhand.yaml.")
]
Data = Annotated[Path | None, Parameter(help="The data folder. Default: LEADHAND_DATA, or .leadhand.")]
Json = Annotated[bool, Parameter(help="Print JSON.")]
Host = Annotated[str, Parameter(help="The address to listen on.")]
Port = Annotated[int, Parameter(help="The port to listen on; 0 takes a free one.")]
