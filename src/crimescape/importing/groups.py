"""Save, list and remove groups of offences."""

from crimescape.errors import InputError, listing
from crimescape.importing.options import GroupName, GroupOptions
from crimescape.options import takes
from crimescape.options.common import InWorkspace
from crimescape.sources.where import keys_of
from crimescape.workspace.groups import read_groups, write_groups
from crimescape.workspace.store import Store
from crimescape.workspace.view import ALL, View


@takes(GroupOptions)
def save_group(options: GroupOptions) -> list[str]:
    """It takes the place of any group of that name. Returns the offences as they are stored."""
    view, name = View(options.workspace), options.name
    if keys_of([name])[0] in {"", ALL, *keys_of(view.categories)}:
        raise InputError(f"{name!r} cannot name a group, since --category already takes it.")
    if (members := view.named_categories(options.categories)) is None:
        raise InputError(f"Name the offences of {name!r}, from {listing(view.categories, 40)}.")
    with view.store.writing():
        write_groups(view.store, {**_other_groups(view.store, name), name.strip(): members})
    return members


@takes(GroupName)
def remove_group(options: GroupName) -> None:
    """Remove a saved group. Its incidents stay."""
    store, name = Store.existing(options.workspace), options.name
    with store.writing():
        if (others := _other_groups(store, name)) == read_groups(store):
            raise InputError(f"No group is named {name!r}. There are {listing(others)}.")
        write_groups(store, others)


@takes(InWorkspace)
def list_groups(options: InWorkspace) -> dict[str, list[str]]:
    """Each saved group's offences."""
    return read_groups(Store.existing(options.workspace))


def _other_groups(store: Store, name: str) -> dict[str, list[str]]:
    groups = read_groups(store).items()
    return {other: members for other, members in groups if keys_of([other]) != keys_of([name])}
