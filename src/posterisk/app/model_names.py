"""Findings and stages name a model by its key, as a command takes it. The pages give its label."""

import re
from collections.abc import Iterable

from posterisk.models.keys import label_of
from posterisk.models.registry import MODELS

_NEVER_WORDS = ("bayes", "cox", "logistic")
# Beside these words, a key such as "single", "short" or "points" is plain English.
_PLAIN_BEFORE = re.compile(r"(?i)(\b(a|best|percentage|too|just|gradient|random|deep)|\d|its) $")
_PLAIN_AFTER = re.compile(r" (regression|network|predictor|model|score|of)\b| =")


def with_model_labels(text: str, keys: Iterable[str] = ()) -> str:
    """Replace the keys of a run's models, and any that a message offers or says are absent.

    >>> with_model_labels("logistic/updated beats single, the best single predictor.", ["single"])
    '“Logistic regression, updated” beats “Best single predictor”, the best single predictor.'
    >>> with_model_labels("'dropout' is blank. The models here do not include 'spline'.")
    "'dropout' is blank. The models here do not include “Spline regression”."
    """
    lists_models = any(repr(key) in text for key in _NEVER_WORDS)
    absent = (key for key in MODELS if f"{'' if lists_models else 'include '}{key!r}" in text)
    named = (key for key in keys if label_of(key) != key)
    longest_first = sorted({*named, *absent, *_NEVER_WORDS}, key=len, reverse=True)
    any_key = "|".join(map(re.escape, longest_first))

    def labelled(found: re.Match[str]) -> str:
        is_plain = _PLAIN_BEFORE.search(text[: found.start()])
        is_plain = is_plain or _PLAIN_AFTER.match(text, found.end())
        return found[0] if is_plain and not found["quote"] else f"“{label_of(found['key'])}”"

    pattern = rf"(?<![\w'“-])(?P<quote>'?)(?P<key>(?:{any_key})(?:[/@][\w+]+)*)(?P=quote)(?![\w-])"
    return re.sub(pattern, labelled, text)
