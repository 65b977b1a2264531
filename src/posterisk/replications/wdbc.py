"""The Wisconsin Diagnostic Breast Cancer cohort of Wolberg, Street and Mangasarian."""

import pandas as pd
from sklearn.datasets import load_breast_cancer

OUTCOME = "diagnosis"
EVENT = "malignant"


def wdbc_table() -> pd.DataFrame:
    """The 569 aspirates that scikit-learn ships: 30 features, then `diagnosis` as a word."""
    source = load_breast_cancer()
    table = pd.DataFrame(source.data, columns=source.feature_names.tolist())
    return table.assign(**{OUTCOME: source.target_names[source.target]})
