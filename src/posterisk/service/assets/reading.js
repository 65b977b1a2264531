// From the text of each field to a patient.

const NOT_MEASURED = "not measured";
const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const NUMBER_BEGUN = /^[+-]?([.,]?|(\d+[.,]?\d*|[.,]\d+)e[+-]?)$/i;
const TIME_TO_FINISH = 1200; // milliseconds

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

/**
 * A field's `value`, which is NaN when it has none, with any `note` on it, or else an `error`.
 * An error that more typing could mend says how long to `wait` for that.
 */
function readField(field, entry) {
  const text = tidy(entry);
  if (!text) return { value: NaN };
  if (field.has_state && text.toLowerCase() === NOT_MEASURED) return { value: NaN, notMeasured: true };
  if (field.options.length) return { value: Number(text) };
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

/** A predictor is the sum of its fields, of which there is usually one. */
function patientOf(model, readings) {
  const values = model.predictors.map(() => 0);
  const notMeasured = new Set();
  model.fields.forEach(({ predictors }, place) => {
    for (const predictor of predictors) {
      values[predictor] += readings[place].value;
      if (readings[place].notMeasured) notMeasured.add(predictor);
    }
  });
  return patientWith(model, values, (predictor) => notMeasured.has(predictor));
}
