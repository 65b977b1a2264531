"""What a column's name or label suggests about its role."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFIER = re.compile(
    r"\b(id|mrn|ssn|seqn|eid|pid|uid|uuid|identifier|identification|unnamed"
    r"|(u?subj|subject|pat|patient|pt|case|record|person|participant|study|row|seq|serial|hadm|nhs)"
    r" ?(id|no|nr|nbr|num|number))\b"
    r"|^(subj|subject|patient|participant|person|record|row|index|obs)$"
)
_PLACE = re.compile(r"site|cent(er|re)|hospital id|clinic|ward|provider|doctor|type|source|unit")

_SPAN = "(time|days|weeks|months|years|len|length)"
_WATCH = "(fup?|fol|foll|follow|surv|survival|os|pfs|dfs|rfs|efs)"
_FOLLOW_UP = re.compile(
    rf"\b(follow ?up|fup?|tte|surv(ival)?|censor\w*|{_WATCH} ?{_SPAN}|{_SPAN} ?{_WATCH}"
    r"|(time|days|weeks|months|years) (to|until))\b"
)
_DURATION = re.compile(
    r"\b([dfs]?time|days?|weeks|months|years|yrs|dur|duration|los|stay|\w{2,}(day|days|dur))\b"
)
# Times that are measured at baseline.
_NOT_FOLLOW_UP = re.compile(
    r"\b(age|per|pack|education|school\w*|prothrombin|thromboplastin|clotting|bleeding|refill"
    r"|reaction|since|onset|history|prior|previous|past)\b"
)
_DATE = re.compile(r"\b(date|dob|datum|datetime|timestamp|birthday|birthdate)\b")
_CODE = re.compile(
    r"\b(code|type|group|grp|cat|category|class|race|ethnic\w*|region|site|cent(er|re)|hospital"
    r"|ward|arm|trt|treatment|status|marital|occupation|dx|diagnosis|cause|country|month)\b"
)
_QUANTITY = re.compile(
    r"\b(n|no of|num|number|count|age|days?|hours|hrs|weeks|months|years?|score|total"
    r"|parity|pregnan\w+|visits|dose|per)\b"
)


def _words(*texts: str | None) -> list[str]:
    return [" ".join(_WORD.findall(text)).lower() for text in texts if text]


def _mentions(pattern: re.Pattern[str], *texts: str | None) -> bool:
    return any(map(pattern.search, _words(*texts)))


def names_a_patient(name: str, label: str | None = None) -> bool:
    return _mentions(_IDENTIFIER, name, label) and not _mentions(_PLACE, name)


def names_follow_up(name: str, label: str | None = None) -> bool:
    return _mentions(_FOLLOW_UP, name, label)


def names_a_duration(name: str, label: str | None = None) -> bool:
    return _mentions(_DURATION, name, label) and not _mentions(_NOT_FOLLOW_UP, name, label)


def names_a_date(name: str) -> bool:
    return _mentions(_DATE, name)


def names_a_code(name: str, label: str | None = None) -> bool:
    return _mentions(_CODE, name, label) or _mentions(_IDENTIFIER, name)


def names_a_quantity(name: str, label: str | None = None) -> bool:
    return _mentions(_QUANTITY, name, label)
