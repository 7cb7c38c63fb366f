"""The words of street names, in capitals without accents, and the one form that each matches as."""


def _standard_forms(groups: str) -> dict[str, str]:
    """Groups are parted by commas, and the first word of each stands for the rest."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


DIRECTIONS = _standard_forms(
    "N NORTH, S SOUTH, E EAST, W WEST, NE NORTHEAST, NW NORTHWEST, SE SOUTHEAST, SW SOUTHWEST"
)
# These end a name, so whatever follows them is a town or a remark.
FINAL_TYPES = _standard_forms(
    "ST STREET STR STS, AVE AVENUE AV AVN, RD ROAD, DR DRIVE DRV, BLVD BOULEVARD BL BLV BVD BD,"
    "LN LANE, PL PLACE, CT COURT CRT, CRES CRESCENT, TER TERRACE TERR TCE, HWY HIGHWAY HY,"
    "PKWY PARKWAY PKY PY, EXPY EXPRESSWAY EXPWY, FWY FREEWAY FRWY, WAY WY, CIR CIRCLE CIRC"
)
TYPES = FINAL_TYPES | _standard_forms(
    "CL CLOSE, SQ SQUARE, TRL TRAIL TR, PIKE PK, PLZ PLAZA PZ, ALY ALLEY ALLY, TPKE TURNPIKE,"
    "BRG BRIDGE BRDG, CSWY CAUSEWAY, GDNS GARDENS, GRV GROVE, PDE PARADE PRDE, XING CROSSING CRSS,"
    "HTS HEIGHTS, CV COVE, EXT EXTENSION, MEWS, WALK, ROW, LOOP, MALL, QUAY, RAMP, PATH"
)
LEADING_TYPES = _standard_forms(
    "CALLE CLL CL, AVE AVENIDA AVENUE AV AVDA AVD, RUA R, RUE, VIA, VIALE VLE, PIAZZA PZZA,"
    "CORSO CSO, PLAZA PZA PLZA, PASEO PSO, CARRERA CRA KR, CALZADA CALZ, CAMINO, CARRER,"
    "TRAVESSA TV TRAV, ALAMEDA, PRACA PCA, ESTRADA ESTR, RODOVIA, LARGO, VICOLO,"
    "BLVD BOULEVARD BOUL BD, CHEMIN"
)
# German and Dutch write the type as the end of one word.
JOINED_TYPES = _standard_forms(
    "STR STRASSE STRAAT, WEG, PLATZ, GASSE, ALLEE, DAMM, LAAN, PLEIN, GRACHT, KADE"
)
NAME_WORDS = _standard_forms(
    "ST SAINT, STE SAINTE, MT MOUNT, FT FORT, JR JUNIOR, DR DOCTOR, HWY HIGHWAY, RTE ROUTE RT"
)
PARTICLES = {*_standard_forms("DE DEL DA DO DAS DOS DI DU DES DELLA DEI LA LAS LOS LE OF THE AND")}
# A number after nothing but these may be the road's name, as in `County Road 12` and `Calle 5`.
HIGHWAY_WORDS = {*_standard_forms("HWY HIGHWAY ROUTE RTE RT US SR CR FM I IH INTERSTATE LOOP")}
ROUTE_WORDS = HIGHWAY_WORDS | {
    *_standard_forms("STATE COUNTY ROAD RD OLD AVENUE AVE AV AVENIDA CALLE CARRERA CRA RUA")
}
# How the months begin, for streets that are named after a day.
MONTHS = r"JAN|GEN|ENE|FE[BV]|MAR[CSZ]|A[BPV]RIL|MA(I|YO?$|GG)|JU[NLI]|GIU|LUG|AGO|AOU|SE[PT]+[EI]|O[CTU]T|NOVE|D[EI][CZ]I?E"  # noqa: E501
_ORDINALS = (
    "FIRST SECOND THIRD FOURTH FIFTH SIXTH SEVENTH EIGHTH NINTH TENTH ELEVENTH TWELFTH THIRTEENTH "
    "FOURTEENTH FIFTEENTH SIXTEENTH SEVENTEENTH EIGHTEENTH NINETEENTH TWENTIETH"
)
ORDINALS = {word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)}

# What publishers write in place of an address. This pattern and the next are for lower case.
WITHHELD = (
    r"privacy|\bunk(nown)?\b|no (location|address)|redacted|withheld|not available"
    r"|confidential|suppressed|restricted|homeless|_|\S@\S+\.\w\w"
)
# What police.uk writes for a point that is not on a street, and the like.
KINDS_OF_PLACE = (
    r"(.* )?(area|station|building|centre|center|terminal|facility|premises|subway)"
    r"|supermarket|nightclub|hospital|prison|school|park|parking( lot)?|car park|added point"
    r"|(theatre|park|airport|conference|bus|sports|further|tennis)/.*|race ?track|ferry terminal"
    r"|(theme|adventure)\b.*park|(motorway )?service area|toll road|alley|street|various"
)
