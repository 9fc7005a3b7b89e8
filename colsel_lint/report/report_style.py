"""What a team may change about a report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Paper = Literal["a4", "letter"]


@dataclass(frozen=True)
class Style:
    title: str | None = None
    logo: Path | str | None = None  # a PNG, JPEG or SVG file
    templates: Path | str | None = None  # a folder whose files replace the built-in templates of the same name
    paper: Paper = "a4"


HOUSE_STYLE = Style()
