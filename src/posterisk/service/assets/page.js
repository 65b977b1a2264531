// Joins the form to the results. The risk comes at once; the rest follows between keystrokes.

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * What is on show: the chosen `visit` among `visits`, its `readings` and their `result`. Once `work`
 * is done, it has the `explanation`, and the `series` of results if there are several visits.
 */
let shown = {};

function* followUp(model, current) {
  showFigures(model, current.result);
  if (current.visits.length > 1) yield* showSeries(model, current);
  if (model.familiarity) current.explanation = yield* explain(model, current.result.patient);
  showExplanation(model, current);
  element("results").setAttribute("aria-busy", false);
}

/** Gives up when the patient changes. */
async function workInSlices(current) {
  await pause(60);
  while (shown === current) {
    for (const until = performance.now() + 30; performance.now() < until; ) {
      if (current.work.next().done) return;
    }
    await pause(0);
  }
}

/** `typing` is the place of a field whose entry may be unfinished. */
function update(model, typing) {
  const entered = enteredVisits(model);
  const visits = readVisits(model, entered.visits);
  const visit = visits.find(({ at }) => at === entered.chosen);
  const { readings } = visit;
  const { wait } = readings[typing] ?? {};
  // A minus sign, or the 5 of 57, is no mistake yet. The last result fades until there is more.
  const current = (shown = { unfinished: Boolean(wait) });
  document.body.classList.toggle("unfinished", current.unfinished);
  if (wait) return wait < Infinity && setTimeout(() => shown === current && update(model), wait);

  if (model.timeline) showHorizon(horizonOf(model));
  if (model.visits) showVisitChoices(visits, visit);
  const wrong = correctionText(model, visits, visit);
  const empty = !usedBy(model, readings).some((each) => isEntered(each) && !each.isCounted);
  const lacking = !wrong && lackingFields(model, readings);
  if (!wrong && !empty && !lacking) {
    Object.assign(current, { visits, visit, readings, result: assess(model, patientOf(model, readings)) });
  }
  annotate(model, readings, current.result);
  const mistakes = visits.flatMap((each) => each.readings).filter(({ error }) => error).length;
  if (wrong) return showMessage("error", wrong, valuesThatAre(mistakes, "to correct"));
  const asked = model.needs.length ? "the patient's values" : "what is known of the patient";
  if (empty) return showMessage("empty", `Enter ${asked}, and the risk appears here.`);
  if (lacking) return showMessage("error", lackingText(model, lacking), valuesThatAre(new Set(lacking).size, "still needed"));
  showAnswer(model, current.result, readings);
  if (model.visits) showVisit(model, current);
  element("results").setAttribute("aria-busy", true);
  current.work = followUp(model, current);
  workInSlices(current);
}

function start(model) {
  const on = (id, event, listener) => element(id)?.addEventListener(event, listener);
  const settle = () => shown.unfinished && update(model);

  /** A record cannot wait for the slices. */
  function complete() {
    settle();
    while (shown.work && !shown.work.next().done);
    stampRecord(model, shown);
  }

  startForm(model, (typing) => update(model, typing));
  on("patient", "focusout", settle);
  on("horizons", "change", ({ target }) => {
    model = model.at(Number(target.value));
    update(model);
  });
  on("show-all", "change", () => showExplanation(model, shown));
  on("print", "click", () => window.print());
  window.addEventListener("beforeprint", complete);
  on("copy", "click", ({ target }) => {
    complete();
    if (shown.result) copy(target, recordText());
  });
  on("copy-request", "click", ({ target }) => copy(target, element("request").textContent));
  if (element("address")) say("address", new URL("v1/score", location.href).href);
  update(model);
}

Promise.resolve()
  .then(() => loadModel(JSON.parse(element("data").textContent)))
  .then(start, (error) =>
    showMessage("empty", `This file is damaged, or the browser is too old for it (${error.message}).`),
  );
