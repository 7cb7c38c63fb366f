"""Commands that add map layers to a workspace."""

from typer import Typer

from crimescape.cli.building import add_command
from crimescape.importing import options

app = Typer()
add = Typer(help="Add a map layer to the workspace.", no_args_is_help=True)
app.add_typer(add, name="add")
add_command(add, "boundary", options.BoundaryOptions, "add_boundary")
add_command(add, "zones", options.ZonesOptions, "add_zones")
add_command(add, "population", options.PopulationOptions, "add_population")
add_command(add, "pois", options.PoisOptions, "add_pois")
add_command(add, "addresses", options.AddressesOptions, "add_addresses")
add_command(add, "streets", options.StreetsOptions, "add_streets")
