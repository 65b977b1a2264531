// The form's controls, and the filling of them all at once, which can be undone.
// The controls hold the chosen visit. The patient of a model without visits has just one.

/** `visits` are in the order of entry, each with its `entries` and which of them are `examples`. */
let held = { visits: [null], chosen: 0 };

const controlAt = (place) => element(`field-${place}`);

/** A number's field has a box for "Not measured"; a list has it among its options. */
const entryAt = (place) => (element(`blank-${place}`)?.checked ? NOT_MEASURED : controlAt(place).value);

function setEntry(place, entry) {
  const box = element(`blank-${place}`);
  if (box) box.checked = entry === NOT_MEASURED;
  controlAt(place).value = box?.checked ? "" : entry;
}

/** What is held, with the chosen visit as the controls now have it. */
function enteredVisits(model) {
  const places = range(model.fields.length);
  const examples = places.map((place) => controlAt(place).classList.contains("example"));
  return { ...held, visits: withVisit(held, { entries: places.map(entryAt), examples }) };
}

const withVisit = ({ visits, chosen }, visit) => visits.map((each, at) => (at === chosen ? visit : each));

/** Beside each field: its error, what is unusual in its value, or where its value comes from. */
function annotate(model, readings, result) {
  readings.forEach((reading, place) => {
    const { value, error, note, notMeasured, from, isCounted } = reading;
    const [field, control] = [model.fields[place], controlAt(place)];
    const [predictor] = field.predictors;
    const side = result?.notes.get(predictor)?.side;
    const odd = !Number.isNaN(value) && (result?.flags.get(predictor) ?? (side && `${side} the range seen`));
    const source = from ? `From ${from}.` : isCounted ? (value ? "From the dates." : "Taken as the first visit.") : "";
    const blank = source ? entryText(model, { ...field, unit: null }, reading) : notMeasured ? "Not measured" : "Unknown";
    control.setAttribute("aria-invalid", Boolean(error));
    control.placeholder = blank;
    control.classList.toggle("carried", Boolean(source));
    if (model.visits && control.options) control.options[0].text = source ? `${blank} (carried)` : blank;
    say(`note-${place}`, error ?? note ?? [source, odd && `${capitalised(odd)}.`].filter(Boolean).join(" "));
    element(`note-${place}`).classList.toggle("muted", Boolean(source) && !odd);
  });
}

/** The choices are changed in place, so that the focus stays on them. */
function showVisitChoices(visits, chosen) {
  const root = element("visit-choices");
  while (root.children.length > visits.length) root.lastChild.remove();
  while (root.children.length < visits.length) {
    root.append(html("label", {}, html("input", { type: "radio", name: "visit" }), html("span")));
  }
  visits.forEach((visit, rank) => {
    const [input, text] = root.children[rank].children;
    const isWrong = Boolean(visit.tick) && visit.readings.some(({ error }) => error);
    Object.assign(input, { value: visit.at, checked: visit === chosen });
    text.textContent = visit.tick ? visit.name + (isWrong ? ": correct it" : "") : "No time yet";
    text.classList.toggle("note", isWrong || !visit.tick);
  });
  root.hidden = element("remove-visit").hidden = visits.length < 2;
  // Only the list scrolls, and never the page.
  const { offsetTop, offsetHeight } = root.children[visits.indexOf(chosen)];
  root.scrollTop = clamp(root.scrollTop, offsetTop + offsetHeight + 3 - root.clientHeight, offsetTop - 3);
}

/** `changed` is called with the place of the field being typed in, if there is one. */
function startForm(model, changed) {
  const places = range(model.fields.length);
  const [earlier, later] = [[], []];
  const visitOf = (entries, example = false) => ({ entries, examples: entries.map((entry) => example && entry !== "") });
  const emptyVisit = () => visitOf(places.map(() => ""));
  const withLatest = (visits) => ({ visits, chosen: readVisits(model, visits).at(-1).at });

  function show(state, said) {
    const { entries, examples } = (held = state).visits[state.chosen];
    places.forEach((place) => {
      setEntry(place, entries[place]);
      controlAt(place).classList.toggle("example", examples[place]);
    });
    element("undo").hidden = !earlier.length;
    element("redo").hidden = !later.length;
    say("form-status", said);
    changed();
  }

  function replace(after, said = "") {
    const before = enteredVisits(model);
    if (JSON.stringify(before.visits) !== JSON.stringify(after.visits)) earlier.push(before);
    later.length = 0;
    show(after, said);
  }

  /** What is on the form goes to the other list, so that nothing typed since is lost. */
  function step(from, to, button) {
    to.push(enteredVisits(model));
    show(from.pop(), "");
    if (!from.length) element(button).focus({ preventScroll: true });
  }

  const choose = (at) => show({ ...enteredVisits(model), chosen: Number(at) }, textOf("form-status"));
  const form = element("patient");
  form.addEventListener("input", ({ target }) => {
    if (target.name === "visit") return choose(target.value);
    const place = Number(target.id.split("-")[1]);
    const box = element(`blank-${place}`);
    if (box && box !== target) box.checked = false;
    target.classList.remove("example");
    changed(place);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  element("across-visits")?.addEventListener("click", ({ target }) => {
    const mark = target.closest(":not(.stale)#across-visits [data-visit]");
    if (mark) choose(mark.dataset.visit);
  });

  const actions = {
    example: () => replace(withLatest([visitOf(model.fields.map(({ example }) => String(example ?? "")), true)])),
    clear: () => replace(withLatest([emptyVisit()])),
    undo: () => step(earlier, later, "redo"),
    redo: () => step(later, earlier, "undo"),
    "add-visit"() {
      const before = enteredVisits(model);
      replace({ ...before, visits: [...before.visits, emptyVisit()], chosen: before.visits.length });
      form.querySelector('.field [aria-invalid="true"]').focus();
    },
    "remove-visit"() {
      const before = enteredVisits(model);
      replace({ ...before, ...withLatest(before.visits.filter((_, at) => at !== before.chosen)) }, "The visit was removed.");
      if (held.visits.length < 2) element("add-visit").focus();
    },
  };
  for (const [id, action] of Object.entries(actions)) {
    element(id)?.addEventListener("click", action);
    element(id)?.removeAttribute("disabled");
  }

  /** Several rows are a whole patient. One is the chosen visit, unless its id is another patient's. */
  function fill({ rows, id, said }) {
    const before = enteredVisits(model);
    const isOther = Boolean(id && before.id) && id !== before.id;
    if (rows.length > 1) {
      return replace({ ...withLatest(rows.map((row) => visitOf(row))), id }, `Pasted ${rows.length} visits. ${said}`.trim());
    }
    if (before.visits.length < 2) return replace({ ...withLatest([visitOf(rows[0])]), id }, said);
    const where = isOther ? "This row has another id, so the other visits were cleared." : "Pasted into this visit, beside the others.";
    const after = isOther ? withLatest([visitOf(rows[0])]) : { ...before, visits: withVisit(before, visitOf(rows[0])) };
    replace({ ...after, id: id ?? before.id }, `${where} ${said}`.trim());
  }

  const readPasted = makePasteReader(model);
  document.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text/plain");
    if (!text.includes("\t")) return; // one cell goes into its field as usual
    event.preventDefault();
    const pasted = readPasted(text);
    if (pasted.rows) fill(pasted);
    else say("form-status", pasted.said);
  });
}
