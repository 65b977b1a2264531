"""What a column's name or label suggests about its role."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFIER = re.compile(
    r"\b(id|mrn|ssn|seqn|eid|pid|uid|uuid|identifier|identification|unnamed"
    r"|(u?subj|subject|pat|patient|pt|case|record|person|participant|study|row|seq|serial|hadm|nhs)"
    r" ?(id|no|nr|nbr|num|number))\b"
    r"|^(subj|subject|patient|participant|person|record|row|index|obs)$"
)
_PERSONAL = re.compile(
    r"\b((first|last|given|family|full|maiden|fore|sur)? ?name|initials|kin|address|street|town"
    r"|city|zip|(zip|post|postal) ?code|(tele)?phone|tel|e ?mail|dob|birthday|(date|day) of birth"
    r"|birth ?date|notes?|comments?|remarks?|free ?text|consultant|surgeon|doctor|physician)\b"
)
_PLACE = re.compile(r"site|cent(er|re)|hospital id|clinic|ward|provider|doctor|type|source|unit")
_CENTRE = re.compile(r"^(study )?(site|cent(er|re)|hospital|clinic|institution)( (id|code|name))?$")

_UNIT = "time|days|weeks|months|years|yrs"
# A unit of time at either end of a word, as in TIMESTROKE, daystodeath and obstime.
_RUN_TOGETHER = re.compile(
    rf"\b({_UNIT})(to(?!tal)|until|since|)([a-z]{{2,}})\b|\b([a-z]+?)({_UNIT})\b"
)
_SPAN = f"({_UNIT}|len|length)"
_WATCH = "(fup?|fol|foll|follow|surv|survival|os|pfs|dfs|rfs|efs)"
_FOLLOW_UP = re.compile(
    rf"\b(follow ?up|fup?|tte|surv(ival)?|censor\w*|{_WATCH} ?{_SPAN}|{_SPAN} ?{_WATCH}"
    rf"|({_UNIT}) (to|until))\b"
)
_DURATION = re.compile(rf"\b({_UNIT}|day|dur|duration|los|stay|\w{{2,}}(day|dur))\b")
# Times that are measured at baseline.
_NOT_FOLLOW_UP = re.compile(
    r"\b(age|per|pack|edu\w*|school\w*|pro(thrombin)?|thromboplastin|clotting|bleeding|refill"
    r"|reaction|life|since|onset|history|prior|previous|past)\b"
)
_DYING = "(deaths?|die[ds]?|dead|dth|deceased|mortality)"
_DEATH = re.compile(rf"\b({_DYING}|vital status)\b")
_FATAL = rf"({_DYING}|expired|fatal|killed)"
_EVENT = rf"({_FATAL}|events?|relapsed?|recur\w+|progress\w+|readmi\w+|fail\w+)"
# A negation extends over a few small words and over a list, as in "not known to have died" and "no
# relapse or death". It does not extend to the death in "non-cardiac death".
_DENIED = re.compile(
    r"\b(no|not|non|never|without|neither|free (of|from))"
    r"( (yet|known|reported|recorded|documented|evidence|record|to|be|have|been|as|of|an?))*"
    rf"( (\w+ ){{1,3}}n?or)? ?{_EVENT}( n?or {_EVENT})*\b|\b{_EVENT} (free\b|no$)"
)
_STILL_WELL = re.compile(r"\b(alive|living|surviv(ed|ing|or)|censored)\b")
_LATER_EVENT = re.compile(
    r"\b(relapse|recurrence|progression|readmi\w+|censor\w*)\b|^(status|event|outcome)$"
)
_DURING_FOLLOW_UP = re.compile(
    r"\b(relapsed?|recur(red|rence)|progress(ed|ion)|readmi\w+|rehospitali\w+|subsequent"
    r"|new (\w+ )?event|(during|at|in) (the )?(follow ?up|fup?))\b"
)
# These words mark an event as before baseline, as another person's, or as only predicted.
_NOT_LATER = re.compile(
    r"\b(hist\w*|hx|fhx?|prior|prev\w*|past|baseline|fam\w*|father|mother|parent\w*|sibling\w*"
    r"|spouse|relative\w*|child\w*|fetal|donor|sudden|risk|pred\w*|expected|score|rate|index|space"
    r"|(at|before) (the )?(study )?(enrol\w*|entry|inclusion|diagnosis|screening|randomi\w+))\b"
)
_ABOUT_AN_EVENT = re.compile(rf"\b({_UNIT}|to|until|event|status|flag)\b| ")

_WEIGHT = re.compile(r"\b(wg?t\w*|\w*(wg?t|weights?))\b")
_BODY = re.compile(r"body|birth|\b(kg|g|grams?|lbs?|pounds|loss|gain|change|ratio)\b")
_SURVEY_WEIGHT = re.compile(
    r"\b((sampl\w*|survey|svy|design|replicate|probability|p|pers?|person|ip) ?(wg?t|weights?)"
    r"|(wg?t|weights?) ?(sampl\w*|survey|svy)|ip[tc]?w)\b"
)
_SAMPLING_UNIT = re.compile(r"psu\b|\bsampling (unit|strat\w+|cluster)")
_STRATUM = re.compile(r"(stra|strat|strata|stratum|ststr|\bcluster)\b")
_NO_EVENT = re.compile(r"\b(cens\w*|cnsr|alive|surviv(ed|or|al)$|free)\b")
_TIME_UNIT = re.compile(
    r"\b(?:(?P<hours>hours?|hrs)|(?P<days>days?)|(?P<weeks>weeks?|wks)|(?P<months>months?|mos)"
    r"|(?P<years>years?|yrs))\b"
)
_AGE = re.compile(r"\bage(?!n[tc])")
_VISIT_TIME = re.compile(rf"\b({_UNIT}|day|week|month|year|t?start)\b")
_DATE = re.compile(r"\b(date|dob|datum|datetime|time ?stamp|birthday|birthdate)\b")
_SAMPLE = re.compile(
    r"\b(cohort|(data ?)?set|split|partition|fold|sample|subcohort|study|trial|wave|cycle|batch"
    r"|phase|period|era|source|site|cent(er|re)|hospital|clinic|inst|institution|region|country"
    r"|redcap|complete|consent\w*|includ\w+|exclud\w+|survey\w*|train\w*|validation)\b"
)
_PART_OF_A_STUDY = re.compile(r"dev(elopment)?|derivation|train(ing)?|test|val(id(ation)?)?")
_CODE = re.compile(
    r"\b(code|type|group|grp|cat|category|class|race|ethnic\w*|region|site|cent(er|re)|hospital"
    r"|ward|arm|trt|treatment|status|marital|occupation|dx|diagnosis|cause|country|month"
    r"|histology|morphology|topography|icd\w*|snomed|zip|postcode)\b"
)
_TREATMENT = re.compile(
    r"^((study|trial) )?(arm|tx|rx)$|\b(trt|treat(ed|ment)?|therapy|intervention|allocation"
    r"|randomi[sz]ed|(bp ?)?meds|medications?|statins?|chemo(therapy)?|radiotherapy)\b"
)
_QUANTITY = re.compile(
    r"\b(n|no of|num|number|count|age|days?|hours|hrs|weeks|months|years?|score|total"
    r"|parity|pregnan\w+|visits|dose|per)\b"
)


def words_of(*texts: str | None) -> list[str]:
    spaced = (" ".join(_WORD.findall(text)).lower() for text in texts if text)
    return [_RUN_TOGETHER.sub(lambda m: " ".join(filter(None, m.groups())), s) for s in spaced]


def mentions(pattern: re.Pattern[str], *texts: str | None) -> bool:
    return any(map(pattern.search, words_of(*texts)))


def names_a_patient(name: str, label: str | None = None) -> bool:
    return mentions(_IDENTIFIER, name, label) and not mentions(_PLACE, name)


def names_personal_details(name: str, label: str | None = None) -> bool:
    """Whether the name suggests a person's name, an address, a date of birth or notes.

    >>> [names_personal_details(name) for name in ("LastName", "zip_code", "birth weight")]
    [True, True, False]
    """
    return mentions(_PERSONAL, name, label)


def names_a_centre(name: str, label: str | None = None) -> bool:
    return mentions(_CENTRE, name, label)


def names_a_treatment(name: str, label: str | None = None) -> bool:
    """
    >>> [names_a_treatment(name) for name in ("rx", "BPMeds", "arm_span", "prior_chemo")]
    [True, True, False, False]
    """
    return mentions(_TREATMENT, name, label) and not mentions(_NOT_LATER, name)


def names_follow_up(name: str, label: str | None = None) -> bool:
    return mentions(_FOLLOW_UP, name, label)


def names_a_duration(name: str, label: str | None = None) -> bool:
    return mentions(_DURATION, name, label) and not mentions(_NOT_FOLLOW_UP, name, label)


def names_a_death(name: str, label: str | None = None) -> bool:
    return mentions(_DEATH, name, label) and not mentions(_NOT_LATER, name, label)


def says_death(value: str) -> bool:
    """Whether a status value means that the patient died.

    >>> [says_death(each) for each in ("Non-cardiac death", "Not dead", "No relapse or death")]
    [True, False, False]
    """
    return any(re.search(rf"\b{_FATAL}\b", _DENIED.sub("", words)) for words in words_of(value))


def says_no_event(value: str) -> bool:
    """Whether a status value means alive or event-free, and mentions no other event."""
    return any(
        (_STILL_WELL.search(words) or _DENIED.search(words))
        and not re.search(rf"\b({_EVENT}|with)\b", _DENIED.sub("", words))
        for words in words_of(value)
    )


def names_a_later_event(name: str, label: str | None = None) -> bool:
    """Whether the name suggests an event that usually happens during follow-up.

    >>> [names_a_later_event(name) for name in ("relapse_after_entry", "relapsed_at_enrolment")]
    [True, False]
    """
    return mentions(_DURING_FOLLOW_UP, name, label) and not mentions(_NOT_LATER, name, label)


def names_a_later_column(name: str, label: str | None = None) -> bool:
    """Whether the name suggests a follow-up time or an endpoint.

    The test is loose, so it is only for a table that is already known to hold such columns.
    """
    later = names_follow_up(name, label) or mentions(_LATER_EVENT, name, label)
    return later and not mentions(_NOT_LATER, name, label)


def names_pair_up(time: str, event: str) -> bool:
    """Whether the names pair up, as TIMESTROKE and STROKE do, or time and status."""
    stems = {_ABOUT_AN_EVENT.sub("", words) for words in words_of(time, event)}
    timed = names_follow_up(time) or "time" in words_of(time)[0].split()
    return timed and len(stems) == 1 and bool(words_of(event)[0])


def names_a_weight(name: str, label: str | None = None) -> bool:
    """Whether the name suggests a weight other than body weight."""
    return mentions(_WEIGHT, name, label) and not mentions(_BODY, name, label)


def names_a_survey_weight(name: str, label: str | None = None) -> bool:
    return mentions(_SURVEY_WEIGHT, name, label) and not mentions(_BODY, name, label)


def names_a_sampling_unit(name: str, label: str | None = None) -> bool:
    return mentions(_SAMPLING_UNIT, name, label)


def names_a_stratum(name: str, label: str | None = None) -> bool:
    return mentions(_STRATUM, name, label)


def names_censoring(name: str, label: str | None = None) -> bool:
    """Whether the name suggests a flag in which 1 or yes means that there was no event."""
    denies = any(map(says_no_event, filter(None, (name, label))))
    return denies or mentions(_NO_EVENT, name, label)


def unit_of_time(*texts: str | None) -> str | None:
    """Return the first unit of time that any of these texts mentions.

    >>> unit_of_time(None, "OS_MONTHS"), unit_of_time("Day"), unit_of_time("ptime")
    ('months', 'days', None)
    """
    found = (match.lastgroup for words in words_of(*texts) if (match := _TIME_UNIT.search(words)))
    return next(found, None)


def names_an_age(name: str, label: str | None = None) -> bool:
    """
    >>> [names_an_age(name) for name in ("agedem", "ExitAge", "stage", "agent")]
    [True, True, False, False]
    """
    return mentions(_AGE, name, label)


def names_a_visit_time(name: str, label: str | None = None) -> bool:
    """A visit's number is not its time, so "visit" alone is not enough."""
    return names_an_age(name, label) or mentions(_VISIT_TIME, name, label)


def names_a_date(name: str) -> bool:
    return mentions(_DATE, name)


def names_a_sample(name: str, values: Iterable[str]) -> bool:
    """Whether a column says where, when or why rows were collected, and not who patients are."""
    return mentions(_SAMPLE, name) or any(_PART_OF_A_STUDY.fullmatch(v.lower()) for v in values)


def names_a_code(name: str, label: str | None = None) -> bool:
    return mentions(_CODE, name, label) or mentions(_IDENTIFIER, name)


def names_a_quantity(name: str, label: str | None = None) -> bool:
    return mentions(_QUANTITY, name, label)
