"""What every portal client gives: pages of raw rows, each with the place to resume from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from crimescape.errors import ServiceError
from crimescape.sources.tables import ROW, SAMPLE_ROWS, Table
from crimescape.sources.web import Service

MOST_PAGES = 100_000
STRETCHES = 10  # in a sample


@dataclass(frozen=True)
class PortalPage:
    """`resume` is JSON. Passing it back fetches the pages after this one."""

    table: Table
    resume: Any


class Portal(Service, ABC):
    @abstractmethod
    def mark(self) -> Any:
        """JSON for the state of the data now, or None if changes cannot be asked for."""

    @abstractmethod
    def pages(self, since: Any, resume: Any) -> Iterator[PortalPage]:
        """The rows changed since a mark, or all of them."""

    def sample(self) -> list[Table]:
        """Rows from all through the dataset. A portal whose columns never vary needs none."""
        return []

    def can_continue_from(self, mark: Any) -> bool:
        return mark is not None

    def mark_after(self, mark: Any, since: Any, rows: pl.DataFrame) -> Any:
        """The mark to remember, once these tidy rows have come."""
        # Without one id for each row, a part of the data cannot be matched with what is stored.
        return mark if has_row_ids(rows) else None

    def distinct_pages(self, since: Any, resume: Any) -> Iterator[PortalPage]:
        previous = None
        for number, page in enumerate(self.pages(since, resume)):
            content = page.table.digest()
            if number == MOST_PAGES or (
                content == previous and len(page.table.sample.drop(ROW).unique()) > 1
            ):
                raise ServiceError(
                    f"{self.name} sends the same page again and again. Download the file instead."
                )
            previous = content
            yield page


def has_row_ids(rows: pl.DataFrame) -> bool:
    return "id" in rows.columns and rows["id"].drop_nulls().n_unique() == len(rows)


def stretches(count: int) -> list[range]:
    """The places of a sample's rows, in runs from a dataset's first row to its last."""
    size = SAMPLE_ROWS // STRETCHES
    if count <= SAMPLE_ROWS:
        return [range(start, min(start + size, count)) for start in range(0, count, size)]
    starts = (n * (count - size) // (STRETCHES - 1) for n in range(STRETCHES))
    return [range(start, start + size) for start in starts]
