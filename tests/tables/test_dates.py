from datetime import date

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError
from posterisk.core.phrases import Option
from posterisk.tables.dates import iso, read_dates, typed_date
from posterisk.tables.readers.frames import frame_table

DAYS = pd.Series(pd.date_range("2019-02-20 14:05", periods=40, freq="5D"))


def read(cells, keep=None):
    table = frame_table(pd.DataFrame({"seen": cells}))
    table = table if keep is None else table.where(np.array(keep))
    return [None if day != day else iso(day) for day in read_dates(table, table.columns[0])]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y",
        "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%d-%b-%y", "%d%b%Y:%H:%M:%S", "%B %d, %Y",
        "%A, %d %B %Y", "%Y-%b-%d",
    ],
)  # fmt: skip
def test_a_written_date_is_read_back(form):
    assert read(DAYS.dt.strftime(form)) == DAYS.dt.strftime("%Y-%m-%d").tolist()


def test_typed_columns_and_spreadsheet_numbers_are_dates():
    serial = (DAYS - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")
    for cells in (DAYS, DAYS.dt.date, DAYS.dt.tz_localize("Europe/Oslo"), serial):
        assert read(cells) == DAYS.dt.strftime("%Y-%m-%d").tolist()


def test_a_month_or_year_is_its_first_day_and_a_blank_is_missing():
    cells = ["2019", "2019-03", "Mar-19", "03/2019", "2019Q3", "", "unknown"]
    assert read(cells) == ["2019-01-01", *["2019-03-01"] * 3, "2019-07-01", None, None]


def test_a_row_that_is_not_kept_still_settles_the_order():
    assert read(["03/04/2019", "25/04/2019"], keep=[True, False]) == ["2019-04-03"]


def half_converted(day):
    swapped = day.day <= 12 and date(day.year, day.day, day.month)
    return str(swapped or day.strftime("%d/%m/%Y"))


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["03/04/2019", "05/06/2019"], "day or its month first. Write the year first"),
        (["25/04/2019", "04/25/2019"], "day first in '25/04/2019'"),
        (["2019-01-05", "2019-02-30"], "row 2: '2019-02-30' in 'seen' is not a date"),
        ([1, 2, 3], "is not a date"),
        (DAYS.dt.strftime("%y/%m/%d"), "day or its year first"),
        ([half_converted(day) for day in pd.date_range("2019-01-01", "2019-06-30")], "swapped"),
    ],
)
def test_a_doubtful_column_is_refused(cells, why):
    with pytest.raises(PosteriskError, match=why):
        read(cells)


def test_an_ambiguous_option_offers_both_readings():
    with pytest.raises(PosteriskError, match="Write 2019-03-04 or 2019-04-03"):
        typed_date("03/04/2019", Option("split_at"))
    assert iso(typed_date("4th March 2019", Option("split_at")).start) == "2019-03-04"
