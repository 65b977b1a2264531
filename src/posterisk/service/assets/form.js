// From the form's controls to one row of the coded matrix.

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** A control's number, which is NaN when unknown, with any `note` on it or `error` in it. */
function readControl(field, control) {
  const text = control.value.trim().replace("−", "-");
  if (!text) return { value: NaN };
  if (field.options.length) return { value: Number(text) };
  if (THOUSANDS.test(text)) return { error: "Leave out the comma, or use a point for decimals." };
  const value = Number(text.replace(",", "."));
  if (!NUMBER.test(text) || !Number.isFinite(value)) {
    return { error: "Enter a number, or leave this empty." };
  }
  const [, meaning = value] = field.recoded.find(([code]) => code === value) ?? [];
  if (meaning === null || field.missing_ranges.some(([low, high]) => low <= value && value <= high)) {
    return { value: NaN, note: "This code means unknown." };
  }
  return { value: meaning };
}

/** A predictor is the sum of its fields, of which there is usually one. */
function patientOf(model, readings) {
  const values = model.predictors.map(() => 0);
  model.fields.forEach(({ predictors }, place) => {
    for (const predictor of predictors) values[predictor] += readings[place].value;
  });
  return patientWith(model, values, () => false);
}

/** Beside each field: its error, or why its value is unfamiliar. */
function annotate(model, controls, readings, flags) {
  controls.forEach((control, place) => {
    const { value, error, note } = readings[place];
    const flag = Number.isNaN(value) ? null : flags.get(model.fields[place].predictors[0]);
    const said = error ?? note ?? (flag ? `${flag[0].toUpperCase()}${flag.slice(1)}.` : "");
    control.setAttribute("aria-invalid", Boolean(error));
    document.getElementById(`note-${place}`).textContent = said;
  });
}
