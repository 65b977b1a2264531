"""What the paper says of the main model against its rivals. It only rewords the verdicts."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.findings import Status
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Verdict
from posterisk.evidence.contrasts import MEASURES, Contrast
from posterisk.evidence.marker_association import MarkerAssociation
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.contrasts import dispute
from posterisk.evidence.verdicts.rivals import BASELINES, forms_of
from posterisk.report.manuscript.blocks import Sentence, capitalised, pointing
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting
from posterisk.report.subject import level_of
from posterisk.report.topics.model_table import journal_style

_ADDED = {"good": "improved", "bad": "did not improve", "doubt": "did not clearly improve"}
_AGAINST_A_SCORE = {"good": "better", "bad": "no better", "doubt": "not clearly better"}
_SINGLE = "single"


def claims(setting: StudySetting, draft: Draft, *, briefly: bool = False) -> Iterator[Sentence]:
    """Regression first, and then each planned question. An abstract takes them `briefly`."""
    evidence = setting.evidence
    # The supplement's paired tests are development's alone.
    tests = ["verdicts"] if evidence is draft.results and not briefly else []
    for baseline in BASELINES:
        answer = evidence.verdict.get(f"gain-over-{baseline}")
        # Beating one predictor is no news, but failing to is.
        is_news = answer and not (briefly and baseline == _SINGLE and _is_ahead(answer))
        if answer and answer.rival and is_news:
            said = _against_baseline(answer, answer.rival, baseline, setting, draft)
            yield pointing(said, *tests)
    for asked in evidence.contrasts:
        answer = evidence.verdict.get(asked.code)
        if asked.model == evidence.focus and answer and answer.tone != "none":
            for said, table in _planned(asked, answer, setting, draft):
                yield said if briefly else pointing(said, table)
    if "better-model" in evidence.verdict:
        yield f"At least one other model predicted better than {draft.name(evidence.focus)}."


def in_sum(draft: Draft) -> str:
    """The rivals that were not beaten, so that a conclusion cannot pass over it."""
    unbeaten: dict[str, list[str]] = {}
    for setting in draft.settings:
        evidence = setting.evidence
        rivals = {f"gain-over-{name}": "regression" for name in BASELINES if name != _SINGLE}
        rivals[f"gain-over-{_SINGLE}"] = BASELINES[_SINGLE]
        scores = (each for each in evidence.contrasts if each.topic == "score")
        rivals |= {each.code: f"“{draft.lineup[each.rival].model}”" for each in scores}
        answers = ((name, evidence.verdict.get(code)) for code, name in rivals.items())
        names = [name for name, answer in answers if answer and answer.tone in ("doubt", "bad")]
        if names:
            unbeaten.setdefault(" or ".join(names), []).append(setting.where)
    said = (
        names + when(len(places) < len(draft.settings), f" {listed(places)}")
        for names, places in unbeaten.items()
    )
    return when(unbeaten, f"It was not shown to predict better than {', or than '.join(said)}.")


def _is_ahead(answer: Answer) -> bool:
    return answer.tone == "good" or answer.status is Status.NOT_ASSESSED


def _against_baseline(
    answer: Answer, rival: str, baseline: str, setting: StudySetting, draft: Draft
) -> str:
    evidence, name, focus = setting.evidence, draft.name(rival), setting.evidence.focus
    pair = {focus, rival}
    paired = next(each for each in evidence.comparisons if {each.model, each.reference} == pair)
    figures = partial(_figures, evidence, measure=paired.loss, p=paired.loss_test.adjusted)
    if baseline == _SINGLE or not _is_ahead(answer):
        fared = "predicted better" if answer.tone == "bad" else "did about as well"
        if _is_ahead(answer):
            fared = "was worse" if answer.tone == "good" else "was not clearly worse"
        return f"{capitalised(name)} {fared} ({figures(rival, focus)})."
    if answer.tone != "good":
        return f"The model was not clearly better than {name} ({figures(focus, rival)})."
    if forms_of(baseline, focus)[1:]:
        name = f"regression with or without splines, of which {name} came nearer"
    return f"The model predicted better than {name} ({figures(focus, rival)})."


def _planned(
    asked: Contrast, answer: Answer, setting: StudySetting, draft: Draft
) -> Iterator[tuple[str, str]]:
    """Each sentence, with the table behind it."""
    figures = _figures(setting.evidence, asked.model, asked.rival, measure=asked.measure, p=asked.p)
    if asked.topic == "added":
        columns = draft.labels(asked.columns)
        yield f"Adding {columns} {_ADDED[answer.tone]} the predictions ({figures}).", "added-value"
    else:
        fared = _AGAINST_A_SCORE[answer.tone]
        fared = "worse" if asked.verdict is Verdict.WORSE else fared
        said = f"Against {draft.name(asked.rival)}, the predictions were {fared} ({figures})."
        yield said, "against-scores"
    yield dispute(asked, setting.evidence), ""
    if asked.topic == "added" and setting.evidence.association:
        yield _association(setting.evidence.association, asked, draft), "added-association"


def _association(found: MarkerAssociation, asked: Contrast, draft: Draft) -> str:
    if found.p is None:
        return ""
    (term, *others), ratio = found.terms, ""
    if not others and term.ratio.estimate is not None:
        pair = term.level, term.reference
        levels = (level_of(draft.results, term.predictor, str(each)) for each in pair)
        per = term.per if term.level is None else f"for {' versus '.join(levels)}"
        limits = numbers.with_limits(term.ratio, numbers.ratio_style(term.ratio))
        ratio = f"an adjusted {found.ratio_name} of {limits} {per}, with "
    return (
        f"Association is a different question: given the other predictors, "
        f"{draft.labels(asked.columns)} had {ratio}a {found.test} {numbers.p_phrase(found.p)}"
        f"{when(found.few_events, ', though from few events for the terms fitted')}."
    )


def _figures(evidence: Evidence, first: str, second: str, *, measure: str, p: float | None) -> str:
    """The measure that was tested, with its p, and then the AUC."""
    shown = []
    for metric in dict.fromkeys([measure, "auc"]):
        one, other = (evidence.models[key].headline(metric).estimate for key in (first, second))
        if one is not None and other is not None:
            style = journal_style(metric)
            test = f", {numbers.p_phrase(p)}" if metric == measure and p is not None else ""
            shown.append(f"{MEASURES[metric]} {style(one)} versus {style(other)}{test}")
    return "; ".join(shown)
