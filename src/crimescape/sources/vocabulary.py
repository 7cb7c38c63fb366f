"""What column names mean, in English, Spanish, Portuguese, French, German, Italian and Dutch.

Patterns apply to `words(name)`. Where a role has several, the earlier is the better.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`DATE_OCC`, `dateOcc` and ` Date Occ ` all become `date occ`."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).replace("#", " number ")
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def squashed(name: str) -> str:
    """A key under which different spellings of one column's name are equal."""
    return words(name).replace(" ", "")


def rank(name: str, patterns: Sequence[str]) -> int | None:
    """The place of the first pattern that the name matches."""
    return next((i for i, pattern in enumerate(patterns) if re.search(pattern, words(name))), None)


def ranked(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The names that match a pattern, the best first."""
    ranks = {name: place for name in names if (place := rank(name, patterns)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def matches(name: str, pattern: str) -> bool:
    return re.search(pattern, words(name)) is not None


# Columns about people never get a role, whatever else their names suggest.
PERSONAL = (
    r"\b(vict?|susp|perp|dob|age|sex|race|nom|nombre|nome|edad|idade|sexo|home|badge|ssn)\b"
    r"|victim|vitima|suspect|offender|arrestee|complainant|caller|witness|officer|person\b|owner"
    r"|birth|gender|ethnic|descent|phone|e ?mail|(first|last|full|sur) ?name|opfer|geburt"
    r"|nacimiento|nascimento|naissance|narrative|\bnotes?\b|comment|remark"
)

DATE = (
    r"date|\bdat\b|\bdte?\b|dttm|time|stamp|datum|fecha|\bdata|when|\bday\b|month|zeit|occur"
    r"|jour|\bdato\b|tarih|tanggal|\bfec\b|дата|日期|年月日"
)
HOUR = r"hour|\bhr\b|stunde|\buur\b|\bh?ora\b|heure|franja|時段|発生時"
CLOCK = rf"time|\btm\b|hora|zeit|tijd|\borario|\btid\b|klock|godzina|\bsaat|время|{HOUR}"
NOT_A_CLOCK = r"zone|elapsed|respon|duration|hours|travel|delay|total|spent"
MINUTE = r"minut|\bmin\b"
YEAR = r"year|\byr\b|\bano\b|\banio\b|annee|jahr|\banno\b|jaar"
MONTH = r"month|\bmo\b|\bmes\b|\bmois\b|monat|\bmese\b|maand"
DAY = r"day$|\bday of month|\bdia\b|\bjour\b|\btag\b|giorno|\bdag\b"
WEEKDAY = r"week|\bdow\b|semana|semaine|wochentag"

REPORTED = (
    r"report|\brptd?\b|\brep\b|receiv|creat|enter|\bentry|record|angelegt|meld|anzeige|denuncia"
    r"|registr|comunica|declar|signal|plainte|rapport|aangifte|\brept\b|notifi|logged"
)
ENDED = (
    r"\b(to|end|ende|bis|fin|fim|fine|final|eind|until|thru|through|last|latest|hasta|poss)\b"
    r"|^end|\bend(ing|ed)|end$|^to(date|time)|(date|time)to$|(date|time|year|month|day) ?2\b"
    r"|終期"
)
# When police acted on a call, which stands in only for want of anything earlier.
RESPONDED = (r"dispatch", r"arriv|scene|en ?route", r"clear|clos")
CLERICAL = (
    r"updat|modif|edit|coded|dispos|arrest|load|export|extract|publi|approv|\bas of\b|\betl\b"
    r"|status|court|refresh|actualiz|atualiz|\bdue\b|outcome|recover|insert|import|expir"
    r"|^first seen$"
)
OCCURRED = (
    r"occ|report|commit|tatzeit|hecho|\bfaits?\b|ocorr|\bfato\b|pleeg",
    r"incident|offen[cs]e|crime|event",
)
STARTED = (
    r"start|\bfrom\b|\bfr\b|begin|first|earliest|anfang|\bvon\b|inicio|debut"
    r"|(date|time) ?1\b"
)

LONGITUDE = r"longitud|\b(geo|gps|map|wgs)?(lon|long|lng)\d*\b|lae?ngengrad|lengtegraad"
LATITUDE = r"latitud|\b(geo|gps|map|wgs)?lat\d*\b|breitengrad|breedtegraad"
EASTING = r"\bx\b|^x(coord|block|pos)|(coord|point|geo|map|utm)x$|easting|rechtswert|\beast\b"
NORTHING = r"\by\b|^y(coord|block|pos)|(coord|point|geo|map|utm)y$|northing|hochwert|\bnorth\b"
POINT = r"geom|point|locat|coord|lat|posi|wkt|shape"

_OFFENCE = (
    r"(offen[cs]es?|ofns|crimes?|crm|delitos?|delikt|infraction|reato|misdrijf|straftat|ucr|nibrs)"
)
CATEGORY = (
    rf"primary ?type|{_OFFENCE} ?(type|cat(egory)?\b)|^category$|(incident|event) ?(type|category)",
    rf"^{_OFFENCE}$|{_OFFENCE}.*(desc|name|text|group)|(type|tipo|art).*{_OFFENCE}",
    rf"^(type|tipo|categor\w+|kategorie|nature\w*|rubrica|mci)$|{_OFFENCE}|call ?type"
    r"|natureza|conducta|modalidad|type ?(text|desc)|罪名|案類",
    r"categor|kategorie|classification|\bnature|problem|\bcharge|general code|case type"
    r"|clearance (group|type|desc)",
    r"^(incident )?(descript\w*|descr?|descripcion|descricao|beschreibung)$",
)
LOCATION_TYPE = (
    r"(loc\w*|prem\w*|place|property|scene|venue) ?(typ|categ)|premis\w* desc|location ?desc",
    r"^premises?$|type of (location|premise|place)|tipo ?(de )?(local|lugar)|type de lieu"
    r"|ortlichkeit",
)
NOT_A_CATEGORY = (
    r"outcome|status|weapon|\blaw\b|resolution|\bflag|attempt|\batpt|locat|prem|dispos|\bhate\b"
    r"|\bbias|\bunit\b|investigat|bureau|address|street|\bmo\b|modus|\burl\b"
)
# These two are for values, in lower case and without accents.
OFFENCE_WORDS = (
    r"theft|larcen|burglar|robber|assault|batter|homicid|murder|\brape|arson|fraud|vandal|mischief"
    r"|damage|stolen|shoplift|trespass|narcotic|\bdrugs?\b|\bdui\b|\bdwi\b|weapon|shoot|prowl"
    r"|break.{1,5}enter|forgery|disorder|disturb|violen|harass|traffic|suspicious|anti.?social"
    r"|\bcrimes?\b|offen[cs]es?\b|\brobo|hurto|lesion|amenaza|estafa|\bdanos?\b|roubo|furto|lesao"
    r"|\bvols?\b|mefait|cambriol|agression|diebstahl|raub|einbruch|verletzung|betrug|beschadig"
    r"|rapina|omicidio|truffa|diefstal|inbraak|mishandel|vernieling|overval|stold|inbrott|tyveri"
)
NO_OFFENCE = (
    r"^((ucr )?(part|group|class|level|priority|tier) ?\w{1,3}( (crimes?|offen[cs]es?))?"
    r"|(\w+ )?(felony|misdemeanou?r)|violation|infraction|((crime|offen[cs]e)s? against (the )?)?"
    r"(persons?|property"
    r"|society)|(non.?)?(violent|index|criminal)|yes|no|true|false|unk(nown)?|other|not coded"
    r"|not.a.crime|completed|attempted|point|feature)$"
)
AREA = (
    r"^area( ?name)?$|^(police |pd ?)?(district|division)( ?name)?$|^boro(ugh)?( nm| name)?$",
    r"^(police )?precinct|\bpct\b|neighbou?rhood|\bzone\b|\bsector\b|\bcircle\b",
    r"district|division|bezirk|distrito|alcaldia|comuna|bairro|barrio|quartier|arrondissement"
    r"|stadtteil|\bwijk|\bpdq\b|delegac|suburb",
    r"\bward\b|\bbeat\b|community area|[lm]soa name|police station|colonia|\bbuurt",
    r"\b([lm]soa|lor|area|region|city|town|county)\b|tract"
    r"|municip|commune|gemeinde|post ?code|\bzip",
)
_NUMBER = r"(number|numbr|num|nbr|no|nr|ref\w*)"
_KEY = r"(unique ?)?(id|uid|guid|key|identifier)"
_SYSTEM = r"((cad|rms|police|pd|agency|master|general|lpd|[a-z]{1,2}pd|nibrs|ucr|internal) )?"
_CASE = r"(case|report|rpt|complaint|cmplnt|dr|file|folio|go|occurrence|occ)"
_EVENT = r"(incide?nt|inci?|event|evt|call|cfs|cad|item|record|entry)"
_ONE_OFFENCE = r"(offen[cs]e|crime|delito)"
_YEARLY = r"( w(ith)? year)?$"
_CASE_WORD = (
    r"^(complaint|ccn|case|incident|ref|reference|folio|aktenzeichen|vorgangsnummer|expediente"
    r"|(evt )?rin|urn|num(ero)? (bo|boletim)|(numero|nro|no) (de |d |da |do )?(caso|dossier"
    r"|ocorrencia|denuncia|expediente|carpeta|evenement|plainte|parte)|zaaknummer"
    r"|(cc|cr|rd|control) ?(number|no|nbr)|ccr|compnos|\w+pd item)$"
)
BARE_ID = r"^((row|record|unique) ?)?id$"
# From the surest id of one offence to the number of a case, which may have several.
ID = (
    rf"^{_SYSTEM}{_ONE_OFFENCE} ?{_KEY}$",
    rf"^(id|uid|guid|uuid|unique ?(id|key)|row ?id|identifiant|identifier|id {_ONE_OFFENCE})$",
    rf"^{_SYSTEM}({_EVENT} )?{_EVENT} ?{_KEY}$",
    rf"^{_SYSTEM}{_CASE} ?{_KEY}$",
    rf"^{_SYSTEM}{_EVENT} ?(report )?{_NUMBER}{_YEARLY}",
    rf"^{_SYSTEM}({_CASE}|{_ONE_OFFENCE}) ?(report )?{_NUMBER}{_YEARLY}",
    rf"{_CASE_WORD}|^persistent id$",
)
CASE = (
    rf"^{_SYSTEM}({_CASE}|general offen[cs]e) ?(report )?{_NUMBER}{_YEARLY}",
    rf"{_CASE_WORD}|^{_SYSTEM}(incide?nt|inci?) ?(report )?{_NUMBER}{_YEARLY}",
    rf"^{_SYSTEM}({_CASE}|incide?nt|event) ?{_KEY}$",
)
SOME_ID = rf"\b{_KEY}$|^id\b|^pdid$"
ROW_NUMBER = r"object ?id|^(esri |ogc )?[fog]id( \d)?$|cartodb|gml id|global ?id|^index|^unnamed"
NOT_A_RECORD = (
    r"addr|street|\bseg|block|loc|place|prem|parcel|hood|area|zone|beat|distri|ward|tract|grid"
    r"|geo|type|tipo|cat|code|class|agency|unit|station|user|city|munic|bairro|barrio|cell|node"
)
FREE_TEXT = (
    r"descri|narrative|summary|details|\btext|\bpost\b|tweet|message|comment|remark|notes?\b"
)
_THINGS = r"(offen[cs]e|crime|incident|event|case|occurrence|delito|hecho|caso|ocorrencia|fait)s?"
COUNT = (
    rf"^({_THINGS} ?)?(counts?|cnt)$|^(anzahl|cantidad|quantidade|aantal|fallzahl|antal)$",
    rf"^((number|num|no|n|count|total|cantidad|numero|qtde?|quantidade) (of |de )?){_THINGS}$",
)
MAYBE_COUNT = r"^(offen[cs]es|crimes|incidents|delitos|hechos|casos|ocorrencias|faits|total|n|qty)$"
ADDRESS = (
    r"^(street|street ?name|hundred ?block|block|block ?address|rue|calle|strasse|logradouro)$",
    r"^(incident |street )?(address|location)$|adresse|direccion|endereco|intersection",
    r"street$|address|\baddr\b|location block|block location|incidentlocation|^calle\b|^straat",
    r"\b(street|st|str|road) ?(name|nam|nm)$|indirizzo|domicilio|^adres$|^via$|^rua$",
)
STREET_WORDS = (  # for values
    r"(?i)\b(st|street|ave?|avenue|rd|road|dr|blvd|ln|lane|way|hwy|block|rue|rua|calle|via)\b"
    r"|stra(ss|ß|at)"
)

_ALL = "|".join([
    DATE, CLOCK, YEAR, LONGITUDE, LATITUDE, EASTING, NORTHING, "amenity|fclass|^name$",
    *CATEGORY, *AREA, *ID, *COUNT, *ADDRESS,
])  # fmt: skip


def is_known(name: str) -> bool:
    """Whether a cell reads like the name of a column that has a role."""
    return 0 < len(name) <= 60 and len(words(name).split()) <= 6 and matches(name, _ALL)
