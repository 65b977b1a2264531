// The form's controls, and the filling of them all at once, which can be undone.

const controlAt = (place) => element(`field-${place}`);

/** A number's field has a box for "Not measured"; a list has it among its options. */
const entryAt = (place) => (element(`blank-${place}`)?.checked ? NOT_MEASURED : controlAt(place).value);

function setEntry(place, entry) {
  const box = element(`blank-${place}`);
  if (box) box.checked = entry === NOT_MEASURED;
  controlAt(place).value = box?.checked ? "" : entry;
}

/** Beside each field: its error, or what is unusual in its value. */
function annotate(model, readings, result) {
  readings.forEach(({ value, error, note, notMeasured }, place) => {
    const [predictor] = model.fields[place].predictors;
    const side = result?.notes.get(predictor)?.side;
    const odd = !Number.isNaN(value) && (result?.flags.get(predictor) ?? (side && `${side} the range seen`));
    controlAt(place).setAttribute("aria-invalid", Boolean(error));
    controlAt(place).placeholder = notMeasured ? "Not measured" : "Unknown";
    say(`note-${place}`, error ?? note ?? (odd ? `${capitalised(odd)}.` : ""));
  });
}

/** `changed` is called with the place of the field being typed in, if there is one. */
function startForm(model, changed) {
  const places = range(model.fields.length);
  const earlier = [];
  const isExample = (place) => controlAt(place).classList.contains("example");
  const snapshot = () => ({ entries: places.map(entryAt), examples: places.map(isExample) });

  function show({ entries, examples }, said) {
    places.forEach((place) => {
      setEntry(place, entries[place]);
      controlAt(place).classList.toggle("example", examples[place]);
    });
    element("undo").hidden = !earlier.length;
    say("form-status", said);
    changed();
  }

  function replace(entries, { said = "", example = false } = {}) {
    const [before, after] = [snapshot(), { entries, examples: entries.map((entry) => example && entry !== "") }];
    if (JSON.stringify(before) !== JSON.stringify(after)) earlier.push(before);
    show(after, said);
  }

  const form = element("patient");
  form.addEventListener("input", ({ target }) => {
    const place = Number(target.id.split("-")[1]);
    const box = element(`blank-${place}`);
    if (box && box !== target) box.checked = false;
    target.classList.remove("example");
    changed(place);
  });
  form.addEventListener("submit", (event) => event.preventDefault());

  const actions = {
    example: () => replace(model.fields.map(({ example }) => String(example ?? "")), { example: true }),
    clear: () => replace(places.map(() => "")),
    undo() {
      show(earlier.pop(), "");
      if (!earlier.length) element("example").focus({ preventScroll: true });
    },
  };
  for (const [id, action] of Object.entries(actions)) {
    element(id).addEventListener("click", action);
    element(id).disabled = false;
  }

  const readPasted = makePasteReader(model);
  document.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text/plain");
    if (!text.includes("\t")) return; // one cell goes into its field as usual
    event.preventDefault();
    const { entries, said } = readPasted(text);
    if (entries) replace(entries, { said });
    else say("form-status", said);
  });
}
