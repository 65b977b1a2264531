"""Ten studies in the app, each with its page polled. Run it on Windows, where the two can clash.

python -m benchmarks.polling
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.app.driving import App
from tests.app.test_polling import polled_study
from tests.simulated import simulated_cohort


def main() -> None:
    print("| Study | Pages of progress | Ending |\n| --- | --- | --- |")
    endings = []
    with TemporaryDirectory() as scratch, App(Path(scratch) / "studies") as app:
        simulated_cohort().to_csv(cohort := Path(scratch) / "cohort.csv", index=False)
        for number in range(1, 11):
            ending, pages = polled_study(app, cohort)
            endings.append(ending.stopped)
            print(f"| {number} | {pages} | {ending.stopped or 'finished'} |", flush=True)
    sys.exit(any(endings))


if __name__ == "__main__":
    main()
