import io

from rich.console import Console

from posterisk.cli.summary import show_summary
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from tests.report.examples import changed, evaluation


def test_a_run_ends_with_its_verdict_and_three_things_to_do(tmp_path):
    def concern(code, **fields):
        return Finding(code=code, status=Status.CONCERN, message=f"About {code}.", **fields)

    leak = concern("leak", repair=phrase("Use {drop}.", drop=["stay"]))
    findings = [*map(concern, ("few-events", "constant", "threshold", "missing-codes")), leak]
    show_summary(
        Console(file=(screen := io.StringIO()), markup=False, soft_wrap=True),
        changed(evaluation(), findings=findings),
        tmp_path,
    )
    said = screen.getvalue()
    order = ["Not fit to use", "1. Rule out a leak", "--drop stay", "2. Check how", "3. Choose the"]
    places = [said.index(each) for each in (*order, "also have few-events", "Report:")]
    assert places == sorted(places)
    assert "About few-events" not in said
