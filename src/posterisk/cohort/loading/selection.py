"""Select the rows and read their outcomes and groups, for every kind of cohort."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from posterisk.cohort.cohort import Cohort, Excluded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import names_a_weight
from posterisk.cohort.columns.units import DAYS_IN
from posterisk.cohort.eligibility import narrowed
from posterisk.cohort.loading.derivation import (
    definitions_to_save,
    derived_findings,
    derived_in_use,
)
from posterisk.cohort.loading.findings import (
    CALCULATE,
    concern,
    file_findings,
    undeclared_patient_findings,
)
from posterisk.cohort.loading.given_scores import read_score, score_findings
from posterisk.cohort.loading.outcomes.binary import outcome_note, read_outcome
from posterisk.cohort.loading.outcomes.follow_up import (
    follow_up_note,
    follow_up_options,
    read_follow_up,
)
from posterisk.cohort.loading.outcomes.horizons import horizon_findings
from posterisk.cohort.loading.outcomes.long_format import refuse_split_patients
from posterisk.cohort.loading.outcomes.start import from_start
from posterisk.cohort.loading.rare_labels import LabelPooler
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.blank_exclusions import blank_exclusion_findings
from posterisk.cohort.loading.rows.groups import (
    level_names,
    rank_patients,
    read_ids,
    read_subgroup,
    time_bands,
)
from posterisk.cohort.loading.rows.inclusion import chosen_rows, dates_of
from posterisk.cohort.loading.rows.sampling import count_sample, read_sampling
from posterisk.cohort.loading.rows.sampling_findings import sampling_findings
from posterisk.cohort.schema import Criterion, Outcome, Schema
from posterisk.cohort.target import Target, TimeToEvent
from posterisk.cohort.visits import Visits
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Floats, Ints, Texts
from posterisk.core.wording import quoted
from posterisk.tables.cells import key, tidy
from posterisk.tables.table import Cells


@final
@dataclass(frozen=True)
class Selection:
    """The chosen rows that have an outcome."""

    reader: Reader
    definition: Outcome
    target: Target
    excluded: Excluded
    # Most rows with a blank outcome have it on another of the patient's.
    outcome_on_other_rows: bool
    noticed: tuple[Finding, ...]  # findings about the outcome and the choice of rows
    eligibility: tuple[Criterion, ...]
    without_outcome: Reader
    sampled: Ints | None  # with a prevalence, the whole file's controls and cases

    def cohort(
        self,
        schema: Schema,
        values: Floats,
        findings: Sequence[Finding],
        decisions: Mapping[str, Any],
        flags: Mapping[int, tuple[str, ...]],
    ) -> Cohort:
        reader, options = self.reader, self.reader.options
        for predictor, column in zip(schema.predictors, values.T, strict=True):
            reader.refuse_enormous(predictor.name, column)
        ids = read_ids(reader.tally(options.id)) if options.id else None
        patient = np.arange(len(values)) if ids is None else rank_patients(ids)
        pooler = LabelPooler(reader, patient)
        if reader.schema is None:
            saved = definitions_to_save(reader, schema.derived)
            schema = pooler.development(schema.model_copy(update={"definitions": saved}), values)
        else:
            schema = narrowed(schema, [*map(pooler.criterion, self.eligibility)])
        schema = pooler.outcome(schema)
        site = None
        if options.site:
            coded = reader.require(options.site, "the site", "category")
            site = pooler.groups(options.site, level_names(coded.column.levels, coded.values))
        grouped = dict.fromkeys((*options.subgroup, *options.subgroup_cuts))
        made = {name: read_subgroup(reader, name) for name in grouped}
        subgroups = {
            name: groups if cuts else pooler.groups(name, groups)
            for name, (groups, cuts) in made.items()
        }
        visits = self._visits(patient)
        subgroups |= time_bands(visits, self.definition.time_unit) if visits else {}
        decided = {
            **reader.table.decided,
            **decisions,
            "decimal": reader.notation.stated or reader.notation.shown,
            "event": self.definition.event,
            "blank_is_no": self.definition.blank_is_no,
            "subgroup": tuple(grouped),
            "subgroup_cuts": {name: cuts for name, (_, cuts) in made.items() if cuts},
        }
        content = [values, *self.target.columns.values(), patient]
        if sampling := read_sampling(reader, self.target, patient, self.sampled):
            content += [sampling.weight, sampling.cluster, sampling.stratum]
        date = dates_of(reader)
        if date is not None:
            content.append(date)
        scores = {name: read_score(reader, name) for name in options.compare}
        content += [score.values for score in scores.values()]
        if frame := self.definition.follow_up:
            content.append(np.array(frame.horizons))
            decided |= {"horizon": frame.horizons, "time_unit": frame.unit}
            decided |= {"competing": frame.competing, "censored": frame.censored}
        target = replace(self.target, sampling=sampling)
        about_sampling = sampling_findings(target, patient, visits, options)
        return Cohort(
            schema=schema,
            values=values,
            target=target,
            row=reader.table.rows + 1,
            patient=patient,
            digest=_digest(schema, content, [site, *subgroups.values()]),
            ids=ids,
            site=site,
            date=date,
            visits=visits,
            subgroups=subgroups,
            scores=scores,
            derived=derived_in_use(reader),
            unchosen=_unchosen(reader),
            findings=(
                *self._findings(ids, site),
                *about_sampling,
                *findings,
                *derived_findings(reader),
                *pooler.findings(),
                *score_findings(reader, scores),
            ),
            options=options.model_copy(update=decided),
            excluded=self.excluded,
            dictionary=reader.dictionary,
            identifiers=reader.identifiers,
            dictionary_codes=reader.dictionary_codes,
            flags=flags,
        )

    def _visits(self, patient: Ints) -> Visits | None:
        """With their starts in the unit of the horizons."""
        starts = self.reader.starts
        if not (starts and starts.are_visits):
            return None
        per_unit = DAYS_IN[str(self.definition.time_unit)] if starts.column.dates else 1
        visits = Visits(patient, starts.values[self.reader.table.rows] / per_unit)
        return visits if visits.repeat else None

    def _findings(self, ids: Texts | None, site: Texts | None) -> Iterator[Finding]:
        options = self.reader.options
        frame = self.definition.follow_up
        if isinstance(self.target, TimeToEvent) and frame:
            yield follow_up_note(self.definition, frame, self.target)
            yield from horizon_findings(self.target, frame, site)
        else:
            yield outcome_note(self.definition, self.target.event)
        yield from self.noticed
        if self.excluded.no_outcome:
            yield self._missing_outcome(self.excluded.no_outcome)
        yield from file_findings(self.reader.table)
        if ids is None:
            yield from undeclared_patient_findings(self.reader)
        elif blank := int((ids == "").sum()):
            message = "The id is missing in {}; each is taken to be a different patient."
            text = phrase(message, Counted(blank, "row"))
            repair = "Fill in the ids, so that one patient's rows stay together."
            yield concern("missing-id", text, repair, [str(options.id)])

    def _missing_outcome(self, absent: int) -> Finding:
        names = [self.definition.name]
        rows = absent + len(self.target) + (self.excluded.no_risk or 0)
        count = Counted(absent, "row", share=absent / rows)
        if frame := self.definition.follow_up:
            names.append(frame.time)
            names += [frame.start.name] if frame.start else []
            message = phrase(
                "Excluded {} without {} {}.",
                count,
                "all of" if frame.start else "both",
                quoted(names),
            )
            repair = "Give a patient who was lost to follow-up their last contact, as censored."
        else:
            message = phrase("Excluded {} with no outcome in {!r}.", count, names[0])
            repair = "If they were lost to follow-up, keep them as censored, with {time}."
            cells = map(tidy, self.without_outcome.tally(names[0]).texts())
            if "" in cells and not self.outcome_on_other_rows:
                repair += " If a blank means no event, {blank_is_no:use}."
        repair += " Otherwise report how they differ from the rest."
        # Whatever their outcomes, so few could not move the odds by a fifth.
        is_minor = 5 * absent <= min(np.sum(self.target.strata == each) for each in (0, 1))
        advice = phrase(repair, blank_is_no=True)
        return concern("missing-outcome", message, advice, names, is_minor=bool(is_minor))


def select(reader: Reader, predictors: Sequence[Cells] = ()) -> Selection:
    """The rows that take part, with their outcomes."""
    file, options = reader, reader.options
    if not options.outcome:
        raise PosteriskError(phrase("No outcome was named. Give its column with {outcome}."))
    if not options.time and (given := follow_up_options(options)):
        message = "With {}, also name the column of follow-up times with {time}."
        raise PosteriskError(phrase(message, given))
    _refuse_formulas(reader, [options.start, options.outcome, options.time] * bool(options.start))
    timed = from_start(reader)
    rows = chosen_rows(timed.reader)
    reader = rows.reader
    for exclusion in rows.for_blanks:  # the excluded rows may be those that hold the outcomes
        refuse_split_patients(exclusion.among, options.outcome, predictors)
    elsewhere = refuse_split_patients(reader, options.outcome, predictors)
    _refuse_formulas(reader, [options.outcome, options.time])
    if options.time:
        definition, target, known, findings = read_follow_up(reader, options.outcome, options.time)
    else:
        definition, target, known, findings = read_outcome(reader, options.outcome)
    for exclusion in rows.for_blanks:
        findings += tuple(blank_exclusion_findings(exclusion, definition))
    return Selection(
        reader.where(known),
        definition,
        target,
        rows.excluded.model_copy(
            update={"no_outcome": int((~known).sum()), "after_end": timed.after_end}
        ),
        elsewhere,
        (*timed.findings, *findings, *rows.findings),
        rows.eligibility,
        reader.where(~known),
        count_sample(file, definition) if options.prevalence and not options.time else None,
    )


def _refuse_formulas(reader: Reader, names: Sequence[str | None]) -> None:
    for name in filter(None, names):
        formulas = reader.table.among(reader.table.find(name).uncalculated)
        if len(formulas):
            message = f"outcome {name!r} is a formula with no saved result. {CALCULATE}"
            raise reader.table.refusal(message, formulas[0])


def _unchosen(reader: Reader) -> dict[str, Floats | None]:
    options = reader.options
    used = {*options.predictor, *options.added, *options.compare, *options.drop, *options.roles}
    return {
        cells.name: _weights(reader, cells) if names_a_weight(cells.name, cells.label) else None
        for cells in reader.table.columns
        if options.predictor and cells.name not in used | options.parts and not cells.derived
    }


def _weights(reader: Reader, cells: Cells) -> Floats | None:
    with suppress(PosteriskError):  # an unused column's faults are no reason to stop
        coded = reader.infer(cells)
        if not isinstance(coded, LeftOut) and coded.column.kind == "number":
            return coded.values
    return None


def _digest(schema: Schema, arrays: Sequence[np.ndarray], groups: Sequence[Texts | None]) -> str:
    """Hash the cohort's content, ignoring letter case, labels and the rules that read it."""
    names = [(key(p.name), p.kind, [key(level) for level in p.levels]) for p in schema.predictors]
    digest = hashlib.sha256(json.dumps(names).encode())
    for array in arrays:
        for start in range(0, len(array), 10_000):
            block = array[start : start + 10_000].astype("<f8")
            # NaN has many bit patterns.
            digest.update(np.where(np.isnan(block), np.inf, block + 0.0).tobytes())
    for labels in (() if group is None else group for group in groups):
        keys = {label: key(label) for label in set(labels)}
        digest.update("\n".join(map(keys.__getitem__, labels)).encode() + b"\0")
    return digest.hexdigest()
