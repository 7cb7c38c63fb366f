"""Categories that a forecast leaves out unless they are asked for by name."""

import re

from crimescape.sources.vocabulary import words

# Police find these by looking, so their records follow patrols and would send patrols back.
_FOUND_BY_LOOKING = re.compile(
    r"\bdrugs?\b|narcot|controlled sub|marijuana|cannabis|cocaine|heroin|methamph|paraphern"
    r"|droga|drogue|stupefiant|betaubungs|rauschgift|entorpecente|narcomenudeo"
    r"|\bstops?\b|warrant|prostitu|solicit|\bvice\b|gambling|liquor|loiter|vagran|curfew"
    r"|\b(dui|dwi|owi|ovi)\b|under the influence|intoxicat|drunk|impaired driv"
    r"|weapons? (violation|law|offen)|dangerous weapons|^weapons?$|concealed"
    r"|possess\w* of (a |an )?(offensive )?(weapon|firearm)|(weapons?|firearms?) possess"
    r"|interference with public officer|resisting arrest|field (interview|contact)"
)
_NOT_A_CRIME = re.compile(
    r"collision|accident|\bcrash|pedestrian struck|\btraffic\b|verkehrsunfall|\bnon ?crim"
    r"|no delictivo|missing person|(lost|found) property|recovered|\balarms?\b|welfare check"
    r"|mental health|suicid|overdose|\bmedical\b|natural death|\btow(ed|ing)?\b|unfounded"
    r"|parking (violation|complaint)|^unmatched text$"
)
# "Robbery of a drug store" and "theft at a bus stop" have victims who report them.
_HAS_A_VICTIM = re.compile(
    r"theft|larceny|robbery|burglar(y|ies)|assault|battery|homicide|murder|\brape|shoplift|arson"
)


def is_left_out(category: str) -> bool:
    name = words(category)
    if _HAS_A_VICTIM.search(name) and not re.search(r"\balarms?\b", name):
        return False
    return bool(_FOUND_BY_LOOKING.search(name) or _NOT_A_CRIME.search(name))
