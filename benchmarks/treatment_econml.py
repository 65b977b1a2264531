"""EconML's causal forest, for `benchmarks.treatment` to run in a Python that has it.

It prints the mean squared error of the benefit for each trial's file. The forest is told that
treatment was allocated at random, and gets the best of three sizes of leaf by its own R-score.
"""

import sys

import numpy as np
from econml.dml import CausalForestDML
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression


def squared_error(trial):
    x, arm, event = trial["values"][:, :-1], trial["values"][:, -1], trial["event"]
    forest = CausalForestDML(
        model_y=LogisticRegression(),
        model_t=DummyClassifier(),
        discrete_outcome=True,
        discrete_treatment=True,
        n_estimators=200,
        n_jobs=1,
        random_state=0,
    )
    forest.tune(event, arm, X=x, params={"min_samples_leaf": [20, 80, 200]})
    benefit = -forest.fit(event, arm, X=x).effect(trial["new"][:, :-1]).ravel()
    return np.mean((benefit - trial["true"]) ** 2)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(squared_error(np.load(path)), flush=True)
