"""Mistakes that the user can fix. Each message names the cause and the fix."""

from collections.abc import Iterable


class CrimescapeError(Exception):
    """The base class; the command line prints these and exits with status 2."""

    def __init__(self, message: str) -> None:
        """The message names options by their flags. Each interface respells it for its reader."""
        super().__init__(message)
        self.with_flags = message


class InputError(CrimescapeError):
    """A file or an option cannot be used as given."""


class AmbiguousInputError(InputError):
    """A file can be read in more than one way, and an option must settle it."""


class TooLittleDataError(CrimescapeError):
    """The data cannot support the analysis that was asked for."""


class WorkspaceError(CrimescapeError):
    """The workspace is missing, busy, or from a newer version."""


class ServiceError(CrimescapeError):
    """An outside service refused or failed. `status` is its HTTP status, if it gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def listing(values: Iterable[object], most: int = 25) -> str:
    """Quote the values that exist, for a message about one that does not."""
    names = [repr(str(value)) for value in values]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + rest
