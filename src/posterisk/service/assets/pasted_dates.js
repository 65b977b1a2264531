// A spreadsheet copies dates as it shows them. These are the usual forms of posterisk.tables.dates.

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const LAST_SHORT_YEAR = 68;

function isoDate(year, month, day) {
  const century = year.length > 2 ? 0 : year > LAST_SHORT_YEAR ? 1900 : 2000;
  const text = [century + Number(year), month, day].map((part) => String(part).padStart(2, "0")).join("-");
  return readDate(text).error ? null : text;
}

/** As YYYY-MM-DD or null, with the `day` first and with the `month` first. */
function dateReadings(cell) {
  const text = cell.toLowerCase().replace(/(?<=\d)(t|,? )\d\d?:\d\d.*/, "");
  const [, first, second, year] = text.match(/^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})$/) ?? [];
  if (year) return { day: isoDate(year, second, first), month: isoDate(year, first, second) };
  const forms = [
    /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/,
    /^(?<day>\d\d?)[-/. ]*(?<month>[a-z]{3})[a-z]*[-/., ]*(?<year>\d\d|\d{4})$/,
    /^(?<month>[a-z]{3})[a-z]*[. ]*(?<day>\d\d?),? (?<year>\d{4})$/,
  ];
  const parts = forms.map((form) => text.match(form)?.groups).find(Boolean);
  const date = parts ? isoDate(parts.year, MONTHS.indexOf(parts.month) + 1 || parts.month, parts.day) : null;
  return { day: date, month: date };
}

/**
 * A column's `dates`, and the order that they have `shown`. If they show none and it matters,
 * `usual` is `assumed`. A cell that cannot be read for sure stays as it is, for its field to refuse.
 */
function datesOf(cells, usual) {
  const read = cells.map(dateReadings);
  const fitting = ["day", "month"].filter((order) => read.every((each) => each[order] || !(each.day || each.month)));
  const shown = fitting.length === 1 ? fitting[0] : null;
  const order = shown ?? (fitting.includes(usual) ? usual : null);
  const dates = read.map((each, row) => (order ? each[order] : each.day === each.month && each.day) || cells[row]);
  const isOpen = !shown && read.some(({ day, month }) => day !== month);
  return { dates, shown, assumed: isOpen && order };
}
