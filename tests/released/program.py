"""A user's program, run in an empty folder. It has no main guard, as users' scripts have none."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import posterisk

file = Path(__file__).with_name("cohort.csv")
reading = {"header_row": 2, "skip_rows": [3], "decimal": ","}
cohort = posterisk.read_cohort(path=file, **reading, id="patient", drop=["ward"])
assert len(cohort) == 160
assert cohort["age"].dtype == float

options = {"event": "yes", "id": "patient", "models": ["logistic"], "threshold": 0.1}
options |= {"folds": 2, "resamples": 100, "jobs": 1}
result = posterisk.run_study(table_or_path=cohort, outcome="died", **options)
from_file = posterisk.run_study(str(file), "died", drop=["ward"], **reading, **options)
auc = result.to_dict()["models"]["logistic"]["auc"]
assert auc["low"] < auc["estimate"] < auc["high"]
assert from_file.to_dict()["models"]["logistic"]["auc"] == auc
assert list(result.predictions) == ["row", "patient", "repeat", "fold", "outcome", "logistic"]
assert "Logistic regression" in result._repr_html_()

result.write(folder="study", overwrite=False)
assert json.loads(Path("study/results.json").read_bytes()) == result.to_dict()

model = posterisk.load(path="study/model.posterisk")
scores = model.score(table=cohort.head(3), explain=True)
assert {"risk", "low", "high", "decision"} <= set(scores)
assert scores["risk"].equals(result.model.score(cohort.head(3))["risk"])
model.save(path="copy.posterisk")
cohort.head(3).to_csv("patients.csv", index=False)
assert posterisk.load("copy.posterisk").score("patients.csv")["risk"].equals(scores["risk"])

refused = None
try:
    posterisk.run_study(cohort, outcome="deid")
except posterisk.PosteriskError as error:
    refused = error
assert isinstance(refused, ValueError)
assert "died" in str(refused)

X, y = cohort[["age", "marker", "smoker"]], cohort["died"] == "yes"
for estimator in (
    posterisk.BayesianRiskClassifier(steps=100, draws=40, random_state=0),
    posterisk.MCDropoutClassifier(max_epochs=10, draws=40, random_state=0),
    posterisk.VariationalClassifier(epochs=100, draws=40, random_state=0),
    posterisk.DeepEnsembleClassifier(max_epochs=10, members=2, random_state=0),
    posterisk.ForestSVMClassifier(trees=20, random_state=0),
):
    assert estimator.fit(X, y, groups=pd.factorize(cohort["patient"])[0]) is estimator
    both = estimator.predict_proba(X)
    assert (estimator.predict(X) == estimator.classes_[both.argmax(axis=1)]).all()
    if not isinstance(estimator, posterisk.ForestSVMClassifier):
        assert np.allclose(estimator.predict_draws(X).mean(axis=0), both[:, 1])
