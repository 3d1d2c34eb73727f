"""A function that a user brings. It is never saved: `load` is given it again, under its name."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Own:
    name: str
    function: Any
