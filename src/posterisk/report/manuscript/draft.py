"""What every part of the manuscript draws on: its cohorts, names, statements and prompts."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

from posterisk.core.wording import listed, when
from posterisk.models.keys import Key
from posterisk.report.lineup import Lineup
from posterisk.report.manuscript.blocks import Prompt, Reported, Sentence
from posterisk.report.manuscript.references import cited
from posterisk.report.methods.statements import statements
from posterisk.report.outcome_words import OutcomeWords
from posterisk.report.settings import StudySetting, study_settings
from posterisk.report.subject import authors_answers, by_horizon, event_of, label_of, outcome_words
from posterisk.study.results import Results

_REGRESSIONS = ("logistic", "cox", "spline")
# What the authors are asked to write, by TRIPOD+AI item. The run answers the other items in full.
PROMPTS = {
    "3a": "Give the clinical context, say whether the model is diagnostic or prognostic and why it "
    "is needed, and cite the models that exist.",
    "3b": "Say for whom the model is meant, who would use it, and where in the care pathway.",
    "3c": "Describe any known health inequalities between groups of these patients.",
    "5a": "Name the source and design of each cohort, why it was chosen, and whom it represents.",
    "5b": "Give the dates of recruitment and of the end of follow-up.",
    "6a": "Describe the setting, with the number and places of the centres.",
    "6b": "Give the eligibility criteria in full.",
    "6c": "Describe any treatments received, and how the analysis dealt with them.",
    "7": "Describe any earlier cleaning of the data, and say whether it was alike for all groups.",
    "8a": "Define the outcome, and say why it was chosen, when and how it was assessed, and "
    "whether alike in all groups.",
    "8b": "If it takes judgement, say who assessed it.",
    "8c": "Say whether they were blind to the predictors.",
    "9a": "Say how the candidates were chosen.",
    "9b": "Define each predictor, and say when and how it was measured, with any blinding.",
    "9c": "If one takes judgement, say who assessed it.",
    "10": "Say how the number of patients came about.",
    "12c": "Say why these kinds of model were chosen.",
    "12g": "Describe the model behind each set of predictions, the data that it learned from, and "
    "how the predictions were calculated.",
    "14": "Say what was done about fairness between groups, and why.",
    "15": "Give the clinical reason for the threshold.",
    "16": "Say how the cohorts differ in setting, eligibility, outcome and predictors.",
    "17": "Name the ethics committee that approved the study, and describe consent or its waiver.",
    "18a": "Name the funders, and their part in the study.",
    "18b": "Declare any conflicts of interest.",
    "18c": "Say where the protocol is, or that there was none.",
    "18d": "Give the study's registration, or say that it had none.",
    "18e": "Say whether and how the data are available.",
    "18f": "Say where the analysis plan and code are available.",
    "19": "Say how patients and the public took part, or that they did not.",
    "20b": "Add a table of the patients' characteristics. This analysis was given only their "
    "predictions and outcomes.",
    "20c": "Compare these patients with those in whom the model was developed.",
    "22": "Say where readers can get the model, and on what terms.",
    "25": "Interpret these findings in the light of the objectives and of earlier studies, "
    "fairness included.",
    "26": "Add the limitations of the design and the data that no check can see, and their likely "
    "effect.",
    "27a": "Say how inputs of poor quality should be handled in use.",
    "27b": "Say what users must do, and what expertise they need.",
    "27c": "Say what research should follow.",
}


@final
@dataclass(frozen=True)
class Draft:
    results: Results

    @cached_property
    def lineup(self) -> Lineup:
        return Lineup(self.results)

    @cached_property
    def statements(self) -> dict[str, str]:
        return statements(self.results, self.lineup)

    def said(self, *topics: str) -> list[Sentence]:
        """The methods' statements on these topics, with their citations."""
        return [cited(each, self.statements[each]) for each in topics if each in self.statements]

    @cached_property
    def answers(self) -> dict[str, str]:
        return authors_answers(self.results)

    @cached_property
    def words(self) -> OutcomeWords:
        return outcome_words(self.results)

    def ask(self, item: str, *, unless: object = False) -> Prompt | Reported:
        """The authors' answer to an item, or a prompt for it if the run has not answered it."""
        answer = self.answers.get(item, "")
        if answer or unless or item not in PROMPTS:
            return Reported(item, answer)
        return Prompt(PROMPTS[item], item)

    @cached_property
    def settings(self) -> list[StudySetting]:
        return study_settings(self.results)

    @cached_property
    def written_out(self) -> str | None:
        """The model whose equation is printed: the saved one if it has one, or the nearest."""
        equations = self.results.development.equations if self.results.development else {}
        keys = (self.results.saved_model, "short", *_REGRESSIONS)
        return next((key for key in keys if key in equations), None)

    @cached_property
    def main_models(self) -> list[str]:
        """Those in the paper's table: the main one, its rivals, and any that a reader could use."""
        results = self.results
        keys = [results.focus, results.saved_model, *_REGRESSIONS, "boosting", "short", "points"]
        planned = (each for each in results.contrasts if each.model == results.focus)
        keys += [key for each in planned for key in each.forms or [each.rival]]
        if not results.development:
            keys += results.models
        return [key for key in dict.fromkeys(keys) if key and key in results.models]

    @property
    def event(self) -> str:
        """To follow "the risk of" or "had"."""
        outcome = self.results.outcome
        plain = outcome.is_yes and not outcome.event_label and not outcome.horizons
        return (outcome.label or outcome.name) if plain else event_of(self.results)

    @property
    def the_event(self) -> str:
        """For all but its first mention: a column's code is no name to repeat."""
        return "the event" if " = " in self.event else self.event

    @property
    def target(self) -> str:
        return self.event + by_horizon(self.results)

    @property
    def unit(self) -> str:
        """What is counted, which is not patients when they have several rows."""
        if all(each.cohort.visits for each in self.settings):
            return "visit"
        return (
            "patient"
            if all(s.cohort.rows == s.cohort.patients for s in self.settings)
            else "record"
        )

    def name(self, key: str) -> str:
        """A model, as it is called within a sentence."""
        entry = self.lineup[key]
        is_named = self.results.validation and self.results.validation.name
        if self.results.evaluation or is_named or Key.parse(key).is_score:
            return f"“{entry.model}”" + when(entry.variant, f" ({entry.variant})")
        model, *variants = entry.label.split(", ", 1)
        if not model.startswith(("Bayesian", "Cox", "MC-")):
            model = model[0].lower() + model[1:]
        model += when(model.endswith(("regression", "boosting")), " model")
        return f"the {model}" + "".join(f" ({each})" for each in variants)

    def model_in(self, setting: StudySetting) -> str:
        """A cohort's main model, which needs no name again after the first cohort's."""
        key = setting.evidence.focus
        is_known = setting.evidence is not self.results and key == self.results.focus
        return "the model" if is_known else self.name(key)

    def labels(self, columns: tuple[str, ...] | list[str], most: int = 8) -> str:
        return listed((label_of(self.results, each) for each in columns), most)
