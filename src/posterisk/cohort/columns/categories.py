"""Decide a category's levels: which spellings are one level, and which codes are merged."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from posterisk.cohort.columns.coding import CellKind, read_cell
from posterisk.cohort.schema import Column
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.wording import quoted
from posterisk.tables.cells import NO_WORDS, YES_WORDS, is_missing_word, key, natural_order, tidy
from posterisk.tables.numerals import Marks
from posterisk.tables.table import Tally

THE_REST = "*"


def yes_or_no(texts: Iterable[str]) -> dict[str, bool] | None:
    """Map each text to True or False, if they are all words for yes or no.

    T beside N does not count, since it may mean tumour and normal.
    """
    words = {text: key(text) for text in texts}
    found = set(words.values())
    if not found <= {*YES_WORDS, *NO_WORDS, "t", "f", "1", "0"} or not found:
        return None
    if found & {"t", "f"} and (found == {"f"} or not found <= {"t", "f", "true", "false"}):
        return None
    return {text: word in (*YES_WORDS, "t", "1") for text, word in words.items()}


def with_missing(rules: Column, spellings: Iterable[str]) -> tuple[str, ...]:
    """The column's missing codes with these added, each once."""
    codes = {rules.key(code): code for code in reversed((*rules.missing, *spellings))}
    return tuple(sorted(codes.values(), key=natural_order))


def infer_levels(tally: Tally, rules: Column) -> Column:
    """Infer a category's levels from its cells.

    `rules` gives the name, the missing codes and whether spellings are matched exactly.
    """
    labels = tally.cells.labels_by_key()
    clashing = tally.cells.clashing_codes()
    if doubtful := sorted(clashing & set(map(key, rules.missing))):
        raise PosteriskError(
            f"In column {rules.name!r}, the missing code {doubtful[0]!r} is both a code and the "
            "label of another. Blank those cells in the file, or change its labels."
        )
    spellings: Counter[str] = Counter()
    words: Counter[str] = Counter()
    for raw, count in zip(tally.texts(), tally.counts.tolist(), strict=True):
        text = tidy(raw)
        kind = read_cell(rules, text, Marks())[1]
        if kind == CellKind.UNSEEN:
            spellings[labels.get(key(text), text)] += count
        elif text and is_missing_word(text) and rules.key(text) not in rules.known:
            words[text] += count
    exact = rules.exact or _is_genotypes(spellings)
    # Beside "+", a dash is a negative result.
    graded = any(set(text) == {"+"} for text in spellings)
    spellings += {t: n for t, n in words.items() if rules.exact or (graded and set(t) <= {*"-–"})}
    rules = rules.changed(exact=exact)

    answers = None if exact else yes_or_no(spellings)
    groups: dict[object, list[str]] = defaultdict(list)
    for text in sorted(spellings, key=lambda text: (-spellings[text], text)):
        groups[answers[text] if answers else rules.key(text)].append(text)
    shown = {text: _shown(group[0], exact) for group in groups.values() for text in group}
    aliases = _synonyms({shown[text]: answer for text, answer in (answers or {}).items()})
    aliases |= {key(text): shown[text] for text in answers or ()}
    codes = {code: shown[label] for code, label in labels.items() if label in shown}
    taken = {rules.key(level): level for level in shown.values()}
    aliases |= {} if clashing else codes
    return rules.changed(
        levels=sorted(set(shown.values()), key=natural_order),
        aliases={alias: level for alias, level in aliases.items() if alias not in taken},
        labelled=bool(codes),
        missing=with_missing(rules, (word for word in words if word not in spellings)),
    )


def _is_genotypes(spellings: Iterable[str]) -> bool:
    """AA, Aa and aa differ only by case."""
    texts = set(spellings)
    pairs = all(re.fullmatch(r"([a-z])/?\1", text.lower()) for text in texts)
    return pairs and len(texts) > 1 and len({text[0].lower() for text in texts}) == 1


def _shown(text: str, exact: bool) -> str:
    is_number = re.fullmatch(r"[-+]?(0|[1-9]\d*)?([.,]\d*)?", text)
    return key(text) if is_number and not exact else text


def _synonyms(answers: Mapping[str, bool]) -> dict[str, str]:
    """Map the synonyms of yes and no to the levels.

    1 and 0 are synonyms only of true and false. In a file of "yes" and "no", a 1 may mean no.
    """
    boolean = all(key(level) in ("true", "false", "1", "0") for level in answers)
    return {
        word: level
        for level, answer in answers.items()
        for word in (*(YES_WORDS if answer else NO_WORDS), *([str(int(answer))] if boolean else []))
    }


def merged(column: Column, groups: Mapping[str, Sequence[str]]) -> Column:
    """Merge the listed codes into named categories. Other codes keep their own level."""
    listed: dict[str, str] = {}
    for name, codes in groups.items():
        for code in codes:
            level = column.level_of(code) or code
            if listed.setdefault(level, tidy(name)) != tidy(name):
                message = "{merge} lists {!r} of {!r} under both {!r} and {!r}. Keep it under one."
                raise PosteriskError(phrase(message, code, column.name, listed[level], name))
    rest = listed.pop(THE_REST, None)
    if not listed.keys() & set(column.levels):
        message = "None of the codes that {merge} lists occurs in column {!r}. It holds {}."
        raise PosteriskError(phrase(message, column.name, quoted(column.levels, 12)))
    names = {column.key(name): tidy(name) for name in groups}
    target = {
        level: listed.get(level) or rest or names.get(column.key(level), level)
        for level in column.levels
    }
    levels = sorted(set(target.values()), key=natural_order)
    aliases = {alias: target[level] for alias, level in column.aliases.items()}
    aliases |= {
        column.key(code): name for code, name in (listed | target).items() if name in levels
    }
    for level in levels:
        if aliases.pop(column.key(level), level) != level:
            message = "In {merge}, {!r} of column {!r} is both a name and a code. Use a new name."
            raise PosteriskError(phrase(message, level, column.name))
    return column.changed(levels=levels, aliases=aliases)
