// From a spreadsheet's row on the clipboard to an entry for each field.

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

/** A function from pasted text to `entries` and what is `said` of them. It remembers headings. */
function makePasteReader(model) {
  const { fields } = model;
  let known = null;
  return (text) => {
    const rows = rowsOf(text);
    const headed = rows.length > 0 && columnsOf(fields, rows[0]).some((at) => at >= 0);
    if (rows.length > 1 + headed) return { said: "Nothing was pasted. Copy one patient's row at a time." };
    // One category may be spelt like a column, so headings alone must name most of the fields.
    const named = headed && (rows.length > 1 || columnsOf(fields, rows[0]).filter((at) => at >= 0).length > fields.length / 2);
    if (named) known = rows.shift();
    if (!rows.length) return { said: named ? "Headings noted. Now paste a patient's row." : "That row is empty." };
    const [row] = rows;
    const byName = row.length === known?.length;
    if (!byName && (named || row.length !== fields.length)) {
      return { said: "Nothing was pasted. Copy the row with its headings, which name the columns." };
    }
    const places = byName ? columnsOf(fields, known) : range(fields.length);
    const entries = fields.map((field, at) => (places[at] < 0 ? "" : entryOf(model, field, row[places[at]])));
    const absent = fields.filter((_, at) => places[at] < 0).map(labelOf);
    const odd = fields.flatMap((field, at) => (entries[at] === null ? `${field.label} (“${row[places[at]]}”)` : []));
    const said = [
      !named && `Pasted in the order of ${byName ? "the earlier headings" : "this form"}: check the values.`,
      absent.length && `No column for ${listed(absent)}.`,
      odd.length && `Not understood, so left empty: ${listed(odd)}.`,
    ];
    return { entries: entries.map((entry) => entry ?? ""), said: said.filter(Boolean).join(" ") };
  };
}
