"""One method's fits, for `benchmarks.speed` to time in a process of their own.

    python speed_fits.py {bayes,bde,ebm} FOLD_FILE...

It prints the mean log loss on the held-out rows.
"""

import os
import sys

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss


def bayes(train, outcome, test):
    from posterisk import BayesianRiskClassifier

    return BayesianRiskClassifier(random_state=0).fit(train, outcome).predict_proba(test)


def bde(train, outcome, test):
    """With the settings of its README's classification example. It needs complete, scaled rows."""
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
    from bde import BdeClassifier
    from bde.loss import CategoricalCrossEntropy

    def scaled(rows):
        return ((rows.fillna(train.median()) - train.mean()) / train.std()).to_numpy("float32")

    classifier = BdeClassifier(
        n_members=4,
        hidden_layers=[16, 16],
        seed=0,
        loss=CategoricalCrossEntropy(),
        activation="relu",
        epochs=1000,
        validation_split=0.15,
        lr=1e-3,
        warmup_steps=400,
        n_samples=100,
        n_thinning=1,
        patience=10,
    )
    classifier.fit(x=scaled(train), y=outcome.to_numpy("int32"))
    return classifier.predict_proba(scaled(test))


def ebm(train, outcome, test):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier().fit(train, outcome).predict_proba(test)


def main() -> None:
    method, losses = {"bayes": bayes, "bde": bde, "ebm": ebm}[sys.argv[1]], []
    for path in sys.argv[2:]:
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        outcome, held = table.pop("_outcome"), table.pop("_held_out")
        # The fit on all rows has nothing held out, and is only timed.
        risks = method(table[~held], outcome[~held], table[held] if held.any() else table[:1])
        if held.any():
            losses.append(log_loss(outcome[held], np.asarray(risks)[:, 1]))
    print(np.mean(losses))


if __name__ == "__main__":
    main()
