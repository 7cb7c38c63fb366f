"""Save, list and remove groups of offences."""

from collections.abc import Sequence

from crimescape.defaults import WORKSPACE
from crimescape.errors import InputError, listing
from crimescape.options import PathLike, as_list
from crimescape.sources.where import keys_of
from crimescape.workspace.groups import read_groups, write_groups
from crimescape.workspace.store import Store
from crimescape.workspace.view import ALL, View


def save_group(
    name: str, categories: str | Sequence[str], *, workspace: PathLike = WORKSPACE
) -> list[str]:
    """Save the categories under a name, in place of any group of that name, and return them."""
    view = View(workspace)
    if keys_of([name])[0] in {"", ALL, *keys_of(view.categories)}:
        raise InputError(f"{name!r} cannot name a group, since --category already takes it.")
    if (members := view.named_categories(as_list(categories))) is None:
        raise InputError(f"Name the offences of {name!r}, from {listing(view.categories, 40)}.")
    with view.store.writing():
        write_groups(view.store, {**_other_groups(view.store, name), name.strip(): members})
    return members


def remove_group(name: str, *, workspace: PathLike = WORKSPACE) -> None:
    store = Store.existing(workspace)
    with store.writing():
        if (others := _other_groups(store, name)) == read_groups(store):
            raise InputError(f"No group is named {name!r}. There are {listing(others)}.")
        write_groups(store, others)


def list_groups(*, workspace: PathLike = WORKSPACE) -> dict[str, list[str]]:
    return read_groups(Store.existing(workspace))


def _other_groups(store: Store, name: str) -> dict[str, list[str]]:
    groups = read_groups(store).items()
    return {other: members for other, members in groups if keys_of([other]) != keys_of([name])}
