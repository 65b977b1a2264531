import numpy as np
import pytest

from posterisk.scoring.graph import remembering
from posterisk.scoring.graph.evaluator import Evaluator
from tests.scoring import examples


@pytest.mark.parametrize("room", [0, 25, 1000])
@pytest.mark.parametrize("make", [examples.model, examples.timed_model])
def test_each_patient_is_worked_out_once_while_there_is_room(make, room, monkeypatch):
    plain, values = make(draws=6).posterior, examples.cohort(60)[1]
    batches = [values[[0, 1, 1, 0]], values[:40], values[:0], values[::-1], values]
    expected = [plain.risk_draws(batch) for batch in batches]
    monkeypatch.setattr(remembering, "_MOST_CELLS", room * 6 * plain.head.outputs)
    rows, total = [], Evaluator.total
    monkeypatch.setattr(Evaluator, "total", lambda *x: rows.append(len(x[1])) or total(*x))
    posterior = plain.remembering()
    for batch, risks in zip(batches, expected, strict=True):
        rows.clear()
        np.testing.assert_allclose(posterior.with_head(plain.head).risk_draws(batch), risks, 1e-12)
    assert sum(rows) == max(60 - room, 0)
