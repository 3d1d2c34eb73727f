"""Labels as class numbers, in the order that they came."""

from dataclasses import dataclass

from nearkin.online.cells import Answer
from nearkin.online.ledger import Ledger


@dataclass(frozen=True, eq=False)
class Numbering:
    numbers: Ledger = Ledger()  # noqa: RUF009
    labels: Ledger = Ledger()  # noqa: RUF009
    count: int = 0

    def including(self, label: Answer) -> tuple["Numbering", int]:
        """A numbering that has this label, and its number."""
        if (number := self.numbers.get(label)) is not None:
            return self, number
        numbers, labels = self.numbers.with_entry(label, self.count), self.labels.with_entry(self.count, label)
        return Numbering(numbers, labels, self.count + 1), self.count

    def first_of(self, numbers: list[int]) -> Answer:
        """Of these classes' labels, the first in sort order. Numbers go before texts."""
        return min(map(self.labels.get, numbers), key=lambda label: (isinstance(label, str), label))
