// From a spreadsheet's rows on the clipboard to an entry for each field.

const MOST_VISITS = 200;

/** Cells end at tabs. One that holds a line break or a quote is in quotes. */
function rowsOf(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\r\n]*))(\t|\r\n?|\n|$)/gy)) {
    rows.at(-1).push(tidy(quoted?.replaceAll('""', '"') ?? plain));
    if (!end) break;
    if (end !== "\t") rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

/** For each field, its place among the headings: -1 when absent, or when two could be meant. */
function columnsOf(fields, headings) {
  const loosely = (name) => tidy(name).toLowerCase().replace(/[ .]/g, "_");
  const placesOf = (name, form) => range(headings.length).filter((at) => form(headings[at]) === form(name));
  const places = fields.map(({ name, label }) => {
    const tries = [placesOf(name, tidy), placesOf(name, loosely), placesOf(label, loosely)];
    const found = tries.find((each) => each.length);
    return found?.length === 1 ? found[0] : -1;
  });
  // A model may have both "T" and "t", and one column cannot stand for the two.
  const isOwn = (at, place) => headings[at] === fields[place].name || places.indexOf(at) === places.lastIndexOf(at);
  return places.map((at, place) => (isOwn(at, place) ? at : -1));
}

/** A cell as its field's entry, or null when it is none of the field's options. */
function entryOf(model, field, cell) {
  const word = cell.toLowerCase();
  const value = listedValue(field, cell);
  if (value === undefined && field.has_state && word === NOT_MEASURED) return NOT_MEASURED;
  const blankWords = [...model.missingWords, ...(field.is_number ? model.noNumberWords : ["unknown"])];
  if (value === null || (value === undefined && blankWords.includes(word))) return "";
  if (!field.options.length) return String(value ?? cell);
  const code = value ?? (field.is_number ? numberIn(cell) : NaN);
  const option = field.options.find(([each]) => each === code) ?? field.options.find(([, name]) => name === cell);
  return option ? String(option[0]) : null;
}

/** The distinct ids in the rows, if the model has visits and the headings name its id. */
function idsOf({ visits }, headings, rows) {
  const [at] = visits ? columnsOf([{ name: visits.id, label: visits.id }], headings) : [];
  return [...new Set(rows.map((row) => row[at]).filter(Boolean))];
}

/** The labels of the fields that have no column. The days since the first visit and its date stand in for each other. */
function absentFrom({ fields, visits }, places) {
  const either = visits && visits.elapsed !== null ? [0, visits.elapsed] : [];
  const isSpare = (at) => either.includes(at) && either.some((each) => places[each] >= 0) && (at || !fields[at].predictors.length);
  return fields.filter((_, at) => places[at] < 0 && !isSpare(at)).map(labelOf);
}

/**
 * A function from pasted text to `rows` of entries, their patient's `id`, and what is `said` of them.
 * It remembers headings, and which comes first in dates.
 */
function makePasteReader(model) {
  const { fields, visits } = model;
  const dateOrders = { ...visits?.dateOrders };
  let known = null;

  /** Rewrites the rows' dates with the year first, and says what it had to assume. */
  function rewriteDates(rows, places) {
    const assumed = fields.flatMap((field, at) => {
      if (!(visits && field.is_date && places[at] >= 0)) return [];
      const column = datesOf(rows.map((row) => row[places[at]]), dateOrders[field.name]);
      rows.forEach((row, index) => (row[places[at]] = column.dates[index]));
      dateOrders[field.name] = column.shown ?? dateOrders[field.name];
      return column.assumed ? `${field.label} was read with the ${column.assumed} first: check the dates.` : [];
    });
    return assumed.join(" ");
  }

  return (text) => {
    const rows = rowsOf(text);
    const headed = rows.length > 0 && columnsOf(fields, rows[0]).some((at) => at >= 0);
    if (rows.length > (visits ? MOST_VISITS : 1) + headed) {
      const most = visits ? `visits at a time, and at most ${MOST_VISITS}` : "row at a time";
      return { said: `Nothing was pasted. Copy one patient's ${most}.` };
    }
    // One category may be spelt like a column, so headings alone must name most of the fields.
    const named = headed && (rows.length > 1 || columnsOf(fields, rows[0]).filter((at) => at >= 0).length > fields.length / 2);
    if (named) known = rows.shift();
    if (!rows.length) return { said: named ? "Headings noted. Now paste a patient's row." : "That row is empty." };
    const fit = (columns) => rows.every((row) => row.length === columns?.length);
    const byName = fit(known);
    if (!byName && (named || !fit(fields))) {
      return { said: `Nothing was pasted. Copy the ${rows.length > 1 ? "rows with their" : "row with its"} headings, which name the columns.` };
    }
    const ids = byName ? idsOf(model, known, rows) : [];
    if (ids.length > 1) return { said: `Nothing was pasted. These rows are of ${ids.length} patients: copy the visits of one.` };
    const places = byName ? columnsOf(fields, known) : range(fields.length);
    const assumed = rewriteDates(rows, places);
    const entries = rows.map((row) => fields.map((field, at) => (places[at] < 0 ? "" : entryOf(model, field, row[places[at]]))));
    const absent = absentFrom(model, places);
    const odd = rows.flatMap((row, index) => {
      return fields.flatMap((field, at) => (entries[index][at] === null ? `${field.label} (“${row[places[at]]}”)` : []));
    });
    const said = [
      !named && `Pasted in the order of ${byName ? "the earlier headings" : "this form"}: check the values.`,
      assumed,
      absent.length && `No column for ${listed(absent)}.`,
      odd.length && `Not understood${visits ? "" : ", so left empty"}: ${listed([...new Set(odd)])}.`,
    ];
    // Left empty, it would take an earlier visit's value, which is known to be out of date.
    const unread = visits ? NOT_UNDERSTOOD : "";
    return { rows: entries.map((row) => row.map((entry) => entry ?? unread)), id: ids[0], said: said.filter(Boolean).join(" ") };
  };
}
