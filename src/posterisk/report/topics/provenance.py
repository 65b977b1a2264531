"""What is needed to repeat the run."""

import json
from collections.abc import Iterator

from posterisk.core.wording import when
from posterisk.report.document import Part, ReportTable
from posterisk.report.lineup import Lineup
from posterisk.study.results import Results


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    origin = results.provenance
    facts = {
        "Command": f"posterisk {results.command}",
        "Data": (origin.source or "A data frame") + when(results.simulated, " (simulated)"),
        "Hash of the data": origin.data_hash,
        "Seed": str(origin.seed),
        "Versions": ", ".join(f"{name} {version}" for name, version in origin.versions.items()),
    }
    yield ReportTable(
        "provenance",
        "Data, seed and versions",
        "The hash is of the values analysed, so it does not depend on the file's format.",
        [{"Item": item, "Value": value} for item, value in facts.items()],
    )
    if not results.development:
        return
    options = results.development.plan.model_dump(mode="json", exclude={"authors"})
    options |= {f"settings.{name}": each for name, each in options.pop("settings", {}).items()}
    yield ReportTable(
        "plan",
        "The plan",
        "Every option that has a value, defaults included. To repeat the study, run plan.toml.",
        [
            {"Option": name, "Value": json.dumps(value, ensure_ascii=False)}
            for name, value in options.items()
            if value not in (None, [], {})
        ],
        folded=True,
    )
