"""What a caller may say about a file, in place of a guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nearkin.errors import InputError


@dataclass(frozen=True)
class Options:
    """The keywords of `read`. None means that the file decides."""

    separator: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    encoding: str | None = None
    quote: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    sheet: str | int | None = None
    lines: bool = False
    # From `like`: each column that held text there, by its name in lower case, with values that it held.
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        choices = {
            "header": (True, False),
            "lines": (True, False),
            "quote": ('"', "'", ""),
            "decimal": (".", ","),
            "date_order": ("dmy", "mdy"),
        }
        for name, allowed in choices.items():
            value = getattr(self, name)
            if value is not None and not any(value == x and type(value) is type(x) for x in allowed):
                raise InputError(f"{name}={value!r} is not known: use {' or '.join(map(repr, allowed))}")
        if self.separator and (len(self.separator.encode()) > 1 or self.separator in '"\r\n'):
            raise InputError(f"separator={self.separator!r} cannot be used: give one character, such as ';'")
        if self.skip_lines is not None and self.skip_lines < 0:
            raise InputError(f"skip_lines={self.skip_lines} is negative: give a number of lines")
