"""A simulated population whose true risks are known, and the files that a study is given of it."""

import numpy as np
import pandas as pd

PREDICTORS = ["age", "sex", "marker", "albumin", "stage", "weekday", "weekend", "ward"]
PREDICTORS += ["scanner", "noise"]
_LATER_LOG_RATIO = 0.4  # for a reason that no column holds
_COMPETING_HAZARD = 0.15
_DRUG_HAZARD_RATIO = 0.5
_SECOND_VISIT = 0.25  # hazards are constant, so the true risk from it is the same


def population(rows, rng, keys, hazard_ratio=1):
    """`risk` is the true risk by one year, and `ill` says whether the event came by then."""
    people = pd.DataFrame(
        {
            "patient": [f"P{number}" for number in rng.permutation(10 * rows)[:rows]],
            "age": rng.normal(60, 10, rows).round(),
            "sex": rng.choice(["F", "M"], rows),
            "marker": rng.lognormal(0, 0.4, rows).round(3),
            "albumin": rng.normal(40, 5, rows).round(1),
            "stage": rng.choice(["I", "II", "III"], rows),
            "weekday": rng.poisson(3, rows),
            "weekend": rng.poisson(3, rows),
            "ward": [
                *(f"note {number}" for number in range(40)),
                *rng.choice([*"ABCD"], rows - 40),
            ],
            "scanner": rng.integers(1, 4, rows),
            "noise": rng.normal(size=rows).round(3),
            "district": rng.integers(120, size=rows),
            "seen": rng.choice(["2019-06-01", "2021-06-01"], rows, p=[0.65, 0.35]),
        }
    )
    people["hospital"] = np.array(["north", "south", "west"])[people.district % 3]
    people["region"] = people.district % 2
    known = 0.06 * (people.age - 60) + 0.7 * (people.sex == "M") - 0.06 * (people.albumin - 40)
    known += 0.3 * people.stage.str.len() + 0.05 * (people.weekday + people.weekend)
    people["without_marker"] = known
    people["old_score"] = (10 * (known + rng.normal(0, 0.5, rows))).round()
    hazard = hazard_ratio * np.exp(-3.1 + known + 1.8 * np.log(people.marker))
    if "split_at" in keys:
        hazard *= np.exp(_LATER_LOG_RATIO * (people.seen > "2021"))
    competing = _COMPETING_HAZARD * ("competing" in keys)
    if "treatment" in keys:
        people["arm"] = rng.choice(["placebo", "drug"], rows)
        people["benefit"] = _risk(hazard, competing) - _risk(hazard * _DRUG_HAZARD_RATIO, competing)
        hazard *= np.where(people.arm == "drug", _DRUG_HAZARD_RATIO, 1)
        people["without_marker"] += np.log(_DRUG_HAZARD_RATIO) * (people.arm == "drug")
    people["risk"] = _risk(hazard, competing)
    ends = rng.exponential(1 / (hazard + competing))
    cause = np.where(rng.random(rows) * (hazard + competing) < hazard, "ill", "dead")
    people["ill"] = ((ends <= 1) & (cause == "ill")).astype(int)
    last_contact = rng.uniform(0.3, 3, rows).clip(max=1.5)
    people["years"] = np.minimum(ends, last_contact).round(4) + 0.0001
    people["status"] = np.where(ends <= last_contact, cause, "well")
    days = pd.to_timedelta(np.ceil(people.years * 365.25), "D")
    people["ended"], people["entry"] = (pd.to_datetime(people.seen) + days).astype(str), 0.0
    people["ill_later"] = ((ends <= 1 + _SECOND_VISIT) & (cause == "ill")).astype(int)
    people.loc[rng.random(rows) < 0.03, "albumin"] = np.nan
    return people


def _risk(hazard, competing):
    return hazard / (hazard + competing) * -np.expm1(-hazard - competing)


def sample_of(people, rng, keys):
    """The rows of a file, with `w`, one over each one's chance of being there."""
    is_case = people.status == "ill" if "time" in keys else people.ill == 1
    chance = np.full(len(people), 0.45)
    if "_sampled" in keys:
        chance = np.where(is_case, 1.0, 0.3)
    if keys.get("_sampled") == "by outcome and region":
        chance *= np.where(people.region == 1, 1, 0.7)
    rows = people.assign(w=1 / chance)[rng.random(len(people)) < chance]
    if "_visits" in keys:
        again = rows[rows.years > _SECOND_VISIT].sample(frac=0.3, random_state=rng)
        again = again.assign(entry=_SECOND_VISIT, ill=again.ill_later, albumin=np.nan)
        rows = pd.concat([rows, again])
    if "_episodes" in keys:
        again = rows.sample(frac=0.3, random_state=rng)
        rows = pd.concat([rows, again.assign(noise=rng.normal(size=len(again)).round(3))])
    return rows.reset_index(drop=True)


def file_of(rows, keys):
    """Only the columns that the plan has a use for."""
    roles = ("outcome", "time", "start", "id", "site", "date", "weight", "compare", "treatment")
    named = [keys[key] for key in (*roles, "survey_strata", "survey_clusters") if key in keys]
    table = rows[list(dict.fromkeys([*PREDICTORS, *named]))].copy()
    if "blank_is_no" in keys:
        outcome = table[keys["outcome"]]
        table[keys["outcome"]] = outcome.mask(outcome.isin([0, "well"]))
    if "below_limit" in keys:
        table["marker"] = table.marker.astype(object).mask(table.marker < 0.4, "<0.4")
    return table.fillna({"albumin": -9}) if "_coded_blanks" in keys else table


def eligible(people, keys):
    queries = {"sex=M": "sex == 'M'", "age>=58": "age >= 58"}
    return people.query(queries[keys["where"]]) if "where" in keys else people
