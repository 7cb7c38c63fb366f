"""Show or change a workspace's units and paper size."""

from dataclasses import asdict, replace

from crimescape.importing.options import SettingsOptions
from crimescape.options import takes
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.store import Store


@takes(SettingsOptions)
def settings(options: SettingsOptions) -> dict[str, str]:
    """Returns the settings as they now stand."""
    if not (options.units or options.paper):
        return asdict(Preferences.read(Store.existing(options.workspace)))
    with (store := Store.at(options.workspace)).writing():
        old = Preferences.read(store)
        new = replace(old, units=options.units or old.units, paper=options.paper or old.paper)
        new.write(store)
    return asdict(new)
