// From the text of each field to a patient.

const NOT_MEASURED = "not measured";
const NOT_UNDERSTOOD = "?"; // a pasted cell that is none of a list's options
const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const NUMBER_BEGUN = /^[+-]?([.,]?|(\d+[.,]?\d*|[.,]\d+)e[+-]?)$/i;
const TIME_TO_FINISH = 1200; // milliseconds
const DAY = 86_400_000;

const tidy = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ").replace("−", "-");
const numberIn = (text) => (NUMBER.test(text) && !THOUSANDS.test(text) ? Number(text.replace(",", ".")) : NaN);

/** What two spellings of one value share, as in posterisk.tables.cells. */
function keyOf(text) {
  const number = numberIn(text);
  return Number.isFinite(number) ? String(number) : text.toLowerCase().replace(/(\p{L})\.$/u, "$1");
}

/** The value that the cohort's rules give this text: null for missing, undefined for none. */
function listedValue(field, text) {
  const number = numberIn(text);
  const key = field.exact ? text : keyOf(text);
  const found = field.spellings.find(([spelling]) => spelling === key);
  if (found) return found[1];
  if (field.missing_ranges.some(([low, high]) => low <= number && number <= high)) return null;
}

const dateText = (days) => new Date(days * DAY).toISOString().slice(0, 10);

/** Only with the year first, which every country reads alike. */
function readDate(text) {
  const value = /^(18[89]|19\d|20\d)\d-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY : NaN;
  if (Number.isFinite(value) && dateText(value) === text) return { value };
  return { error: "Enter a date as YYYY-MM-DD.", wait: /^[\d-]{0,9}$/.test(text) ? Infinity : 0 };
}

/**
 * A field's `value`, which is NaN when it has none, with any `note` on it, or else an `error`.
 * An error that more typing could mend says how long to `wait` for that.
 */
function readField(field, entry) {
  const text = tidy(entry);
  if (!text) return { value: NaN };
  if (field.has_state && text.toLowerCase() === NOT_MEASURED) return { value: NaN, notMeasured: true };
  if (field.options.length) return text === NOT_UNDERSTOOD ? { error: "Choose again." } : { value: Number(text) };
  if (field.is_date) return readDate(text);
  if (THOUSANDS.test(text)) return { error: `Type ${text.replace(",", "")} or ${text.replace(",", ".")}.` };
  const meaning = listedValue(field, text);
  if (meaning === null) return { value: NaN, note: "This code means unknown." };
  const value = meaning ?? numberIn(text);
  if (!Number.isFinite(value)) {
    return { error: "Enter a number, or leave this empty.", wait: NUMBER_BEGUN.test(text) ? Infinity : 0 };
  }
  const [under, over] = [value < (field.low ?? -Infinity), value > (field.high ?? Infinity)];
  if (!under && !over) return { value };
  return { error: `Must be ${field.allowed}.`, wait: under ? TIME_TO_FINISH : 0 };
}

function predictorsFrom(model, readings) {
  const values = readings.map(({ value }) => value ?? NaN);
  return model.expressions.map((expression) => predictorFrom(expression, values, model.constants));
}

/** Every field's reading. An impossible result is an error in one of its fields. */
function withFaults(model, [...readings]) {
  for (const { fault } of predictorsFrom(model, readings)) {
    if (fault && !readings[fault.place].error) readings[fault.place] = { error: fault.error, wait: TIME_TO_FINISH };
  }
  return readings;
}

/** For a model that cannot do without a value: null, or else the places of the fields to fill in. */
function lackingFields(model, readings) {
  const [values, predictors] = [readings.map(({ value }) => value), predictorsFrom(model, readings)];
  const gaps = model.needs.filter((at) => Number.isNaN(predictors[at].value));
  return gaps.length ? gaps.flatMap((at) => blanksIn(model.expressions[at].tree, values, model.constants)) : null;
}

function patientOf(model, readings) {
  const values = predictorsFrom(model, readings).map(({ value }) => value);
  const notMeasured = (at) => model.expressions[at].places.some((place) => readings[place].notMeasured);
  return patientWith(model, values, notMeasured);
}
