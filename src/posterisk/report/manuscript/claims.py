"""What the paper says of the main model against its rivals. It only rewords the verdicts."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.findings import Status
from posterisk.core.wording import capitalised, listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Comparison, Significance, Verdict
from posterisk.evidence.contrasts import MEASURES, Contrast
from posterisk.evidence.marker_association import MarkerAssociation
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.contrasts import dispute
from posterisk.evidence.verdicts.rivals import BASELINES, forms_of
from posterisk.report.manuscript.blocks import Sentence, pointing
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting
from posterisk.report.subject import level_of
from posterisk.report.topics.model_table import journal_style

_ADDED = {"good": "improved", "bad": "did not improve", "doubt": "did not clearly improve"}
_AGAINST_A_SCORE = {"good": "better", "bad": "no better", "doubt": "not clearly better"}
_SINGLE, _ADDED_VALUE = "single", "added-value"


def claims(setting: StudySetting, draft: Draft, *, briefly: bool = False) -> Iterator[Sentence]:
    """Regression first, and then each planned question. An abstract takes them `briefly`."""
    evidence = setting.evidence
    for baseline in BASELINES:
        answer = evidence.verdict.get(f"gain-over-{baseline}")
        # Beating one predictor is no news, but failing to is.
        is_news = answer and not (briefly and baseline == _SINGLE and _is_ahead(answer))
        if answer and answer.rival and is_news:
            said = _against_baseline(answer, answer.rival, baseline, setting, draft)
            yield said if briefly else pointing(said, "verdicts")
    for asked in evidence.contrasts:
        answer = evidence.verdict.get(asked.code)
        if asked.model == evidence.focus and answer and answer.tone != "none":
            for said, table in _planned(asked, answer, setting, draft, briefly):
                yield said if briefly else pointing(said, table)
    if "better-model" in evidence.verdict:
        yield f"At least one other model predicted better than {draft.name(evidence.focus)}."


def in_sum(draft: Draft) -> str:
    """The rivals that were not beaten, so that a conclusion cannot pass over it."""
    unbeaten: dict[str, list[str]] = {}
    for setting in draft.settings:
        evidence = setting.evidence
        rivals = {
            code: draft.name(answer.rival)
            for code, answer in evidence.verdict.items()
            if answer.rival and code != _ADDED_VALUE  # which has a sentence of its own
        }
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
    figures = partial(_figures, evidence, paired, measure=paired.loss, test=paired.loss_test)
    if baseline == _SINGLE or not _is_ahead(answer):
        fared = "predicted better" if answer.tone == "bad" else "did about as well"
        favoured = paired.differences[paired.loss].side_of(0) * (1 if paired.model == focus else -1)
        if _is_ahead(answer):
            fared = "was worse" if answer.tone == "good" else "was not clearly worse"
        elif answer.tone != "bad" and favoured > 0:
            # The correction must not hide a defeat.
            fared = "did better, though not significantly after correction for multiple tests"
        return f"{capitalised(name)} {fared} ({figures(rival)})."
    if answer.tone != "good":
        return f"The model was not clearly better than {name} ({figures(focus)})."
    if forms_of(baseline, focus)[1:]:
        name = f"regression with or without splines, of which {name} came nearer"
    return f"The model predicted better than {name} ({figures(focus)})."


def _planned(
    asked: Contrast, answer: Answer, setting: StudySetting, draft: Draft, briefly: bool
) -> Iterator[tuple[str, str]]:
    """Each sentence, with the table behind it."""
    paired = setting.evidence.comparison(asked)
    test = paired.delong if asked.measure == "auc" else paired.loss_test
    figures = _figures(setting.evidence, paired, asked.model, measure=asked.measure, test=test)
    if asked.topic == "added":
        columns = draft.labels(asked.columns)
        yield f"Adding {columns} {_ADDED[answer.tone]} the predictions ({figures}).", "added-value"
    else:
        fared = _AGAINST_A_SCORE[answer.tone]
        fared = "worse" if asked.verdict is Verdict.WORSE else fared
        said = f"Against {draft.name(asked.rival)}, the predictions were {fared} ({figures})."
        yield said, "against-scores"
        yield _best_ranking(asked, setting.evidence), ""
    yield dispute(asked, setting.evidence), ""
    yield when(not briefly, _gain(paired, asked.model, setting)), ""
    if asked.topic == "added" and setting.evidence.association:
        yield _association(setting.evidence.association, asked, draft), "added-association"


def _best_ranking(asked: Contrast, evidence: Evidence) -> str:
    """Recalibrating by folds lowers a score's AUC a little, which must not put it behind."""
    pairs = (asked.rival_auc, evidence.models[asked.rival].headline("auc"))
    best, shown = (journal_style("auc")(each.estimate or 0) for each in pairs)
    is_said = asked.disputed_by == "auc"
    return when(best != shown and not is_said, f"As given, the score's AUC was {best}.")


def _gain(paired: Comparison, first: str, setting: StudySetting) -> str:
    gap = paired.differences.get("net_benefit", Interval())
    limits = numbers.with_limits(gap if first == paired.model else gap.negated(), numbers.fixed)
    at = numbers.level(setting.model.threshold)
    return when(gap.low is not None, f"The difference in net benefit at {at} was {limits}.")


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
        f"On the separate question of association, given the other predictors, "
        f"{draft.labels(asked.columns)} had {ratio}a {found.test} {numbers.p_phrase(found.p)}"
        f"{when(found.few_events, ', though from few events for the terms fitted')}."
    )


def _figures(
    evidence: Evidence, paired: Comparison, first: str, *, measure: str, test: Significance
) -> str:
    """The measure that was tested, with its difference and p, and then the AUC."""
    is_reversed = first != paired.model
    keys, shown = (first, paired.model if is_reversed else paired.reference), []
    for metric in dict.fromkeys([measure, "auc"]):
        one, other = (evidence.models[key].headline(metric).estimate for key in keys)
        if one is None or other is None:
            continue
        style, gap = journal_style(metric), paired.differences.get(metric, Interval())
        said = f"{MEASURES[metric]} {style(one)} versus {style(other)}"
        if metric == measure and gap.low is not None:
            limits = numbers.span(gap.negated() if is_reversed else gap, style)
            said += f", 95% CI of the difference {limits}"
        if metric == measure and test.adjusted is not None:
            corrected = when(test.adjusted != test.p, "corrected ")
            said += f", {corrected}{numbers.p_phrase(test.adjusted)}"
        shown.append(said)
    return "; ".join(shown)


def added_in_sum(draft: Draft) -> str:
    """For the conclusions, since it was an objective. Every cohort's answer is given."""
    places: dict[str, list[str]] = {}
    columns = ""
    for setting in draft.settings:
        answer = setting.evidence.verdict.get(_ADDED_VALUE)
        asked = next((each for each in setting.evidence.contrasts if each.topic == "added"), None)
        if asked and answer and answer.tone in _ADDED:
            columns = draft.labels(asked.columns)
            places.setdefault(_ADDED[answer.tone], []).append(setting.where)
    said = (
        f"{fared} {'them' if at else 'its predictions'}"
        + when(draft.settings[1:], f" {listed(where, most=99)}")
        for at, (fared, where) in enumerate(places.items())
    )
    return when(places, f"Adding {columns} {', and '.join(said)}.")
