"""OpenStreetMap tags as the class names of Geofabrik's `pois` and `transport` layers."""

from collections.abc import Mapping

# `value` keeps its name, and `value:class` is renamed.
_TABLE = {
    "amenity": """police fire_station post_box post_office telephone library townhall:town_hall
        courthouse prison embassy community_centre nursing_home arts_centre grave_yard:graveyard
        marketplace:market_place recycling university school kindergarten college public_building
        pharmacy hospital clinic doctors dentist veterinary theatre nightclub cinema swimming_pool
        restaurant fast_food cafe pub bar food_court biergarten shelter car_rental car_wash
        car_sharing bicycle_rental vending_machine:vending_any bank atm toilets:toilet bench
        drinking_water fountain hunting_stand waste_basket bus_station taxi ferry_terminal""",
    "shop": """supermarket bakery kiosk mall department_store general convenience clothes florist
        chemist books:bookshop butcher shoes:shoe_shop alcohol:beverages beverages optician
        jewelry:jeweller gift:gift_shop sports:sports_shop stationery outdoor:outdoor_shop
        mobile_phone:mobile_phone_shop toys:toy_shop newsagent greengrocer beauty:beauty_shop
        video:video_shop car:car_dealership bicycle:bicycle_shop doityourself
        hardware:doityourself furniture:furniture_shop computer:computer_shop garden_centre
        hairdresser car_repair travel_agency:travel_agent laundry dry_cleaning:laundry""",
    "leisure": """park playground dog_park sports_centre pitch swimming_pool
        water_park:swimming_pool golf_course stadium ice_rink track""",
    "tourism": """hotel motel bed_and_breakfast guest_house:guesthouse hostel chalet camp_site
        alpine_hut caravan_site information:tourist_info attraction museum artwork picnic_site
        viewpoint zoo theme_park""",
    "historic": """monument memorial castle ruins archaeological_site:archaeological wayside_cross
        wayside_shrine battlefield fort""",
    "man_made": """surveillance:camera_surveillance tower water_tower windmill lighthouse
        wastewater_plant water_well watermill:water_mill water_works""",
    "landuse": "cemetery:graveyard",
    "highway": "bus_stop",
    "railway": "station:railway_station halt:railway_halt tram_stop",
    "aeroway": "aerodrome:airport airfield helipad apron",
    "aerialway": "station:aerialway_station",
}
CLASSES = {
    key: {entry.partition(":")[0]: entry.rpartition(":")[2] for entry in entries.split()}
    for key, entries in _TABLE.items()
}
OPEN_KEYS = ("amenity", "shop")  # their other values are kept too, under their own names
# (class, a second tag, its value) for the classes that Geofabrik divides further.
_FINER = {
    ("recycling", "recycling:glass", "yes"): "recycling_glass",
    ("recycling", "recycling:glass_bottles", "yes"): "recycling_glass",
    ("recycling", "recycling:paper", "yes"): "recycling_paper",
    ("recycling", "recycling:clothes", "yes"): "recycling_clothes",
    ("recycling", "recycling:scrap_metal", "yes"): "recycling_metal",
    ("vending_any", "vending", "parking_tickets"): "vending_parking",
    ("vending_any", "vending", "cigarettes"): "vending_cigarette",
    ("tower", "tower:type", "communication"): "comms_tower",
    ("tower", "tower:type", "observation"): "observation_tower",
}
TAGS = {*CLASSES, *(tag for _, tag, _ in _FINER)}
_BY_VALUE = {
    value: name for names in CLASSES.values() for value, name in names.items() if value != "station"
}
NOT_STREETS = {
    "bus_stop",
    "platform",
    "proposed",
    "construction",
    "raceway",
    "corridor",
    "elevator",
    "services",
    "rest_area",
    "no",
}


def classes_of(tags: Mapping[str, str]) -> list[str]:
    """An object can be several things, as a pub that is also a hotel is."""
    found = []
    for key, names in CLASSES.items():
        for value in filter(None, map(as_class_name, (tags.get(key) or "").split(";"))):
            name = names.get(value) or (
                value if key in OPEN_KEYS and value not in {"yes", "no"} else None
            )
            finer = (
                new
                for (old, tag, wanted), new in _FINER.items()
                if old == name and tags.get(tag) == wanted
            )
            found.append(next(finer, name))
    return [name for name in dict.fromkeys(found) if name]


def as_class_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def class_of_label(text: str) -> str:
    """A category from any table; `Toilets` and `Fast food` become Geofabrik's names."""
    name = as_class_name(text)
    return _BY_VALUE.get(name, name)
