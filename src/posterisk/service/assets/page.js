// Joins the form to the results.

const element = (id) => document.getElementById(id);
const say = (id, text) => (element(id).textContent = text);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** What is on show: `result`, and `explanation` once that is ready. */
let shown = {};

function showMessage(text) {
  say("message", text);
  element("results").dataset.state = "message";
  element("results").setAttribute("aria-busy", false);
  element("dock").hidden = true;
}

function showFlags(model, flags) {
  const columnsByReason = new Map();
  for (const [predictor, reason] of flags) {
    const earlier = columnsByReason.get(reason) ?? [];
    columnsByReason.set(reason, [...earlier, predictor === null ? "Blanks" : labelOf(model.predictors[predictor])]);
  }
  const items = [...columnsByReason].map(([reason, labels]) =>
    html("li", {}, html("b", {}, labels.join(", ")), `: ${reason}`),
  );
  element("flags").replaceChildren(...items);
}

/** Adds the curves to the result, with the competing risk by the horizon. */
function showOverTime(model, result) {
  result.curves = risksOverTime(model, result.patient);
  result.competing = result.curves[1]?.get(model.horizon);
  drawCurves(["curve", "competing-curve"].map(element), model, result);
  drawCurveTable(element("risks-by-time"), model, result);
  say("other-horizon", otherHorizonText(model, result.patient));
}

function showResult(model, result) {
  const { above, decision } = result;
  const risk = percentBeside(model, result);
  const verdict = { positive: "Positive", negative: "Negative", refer: "Refer" }[decision];
  const interval = intervalText(result);
  document.body.dataset.decision = decision;
  element("results").dataset.state = "result";
  say("risk", `${risk}%`);
  say("interval", model.whyNoLimits ?? `95% interval ${interval}`);
  say("decision", verdict);
  say("decision-text", decisionText(model, result));
  say("dock-risk", `Risk ${risk}%${interval && ` (${interval})`}${byHorizon(model)}`);
  say("dock-decision", verdict);
  element("dock").hidden = false;
  result.next = measureNext(model, result);
  showFlags(model, result.flags);
  if (model.timeline) showOverTime(model, result);
  drawPeople(element("people"), result);
  say("people-text", peopleText(model, result));
  if (model.draws > 1) {
    drawPosterior(element("posterior"), model, result);
    say(
      "posterior-text",
      `Each of the model's ${result.draws.length} draws is a plausible risk for this patient, and ` +
        `${percentOfDraws(above)}% of them reach the threshold.`,
    );
  }
}

function showExplanation(model) {
  const { result, explanation } = shown;
  if (!explanation) return;
  say("sentence", sentence(model, result, explanation.reasons));
  const rows = waterfallRows(model, result, explanation, element("show-all").checked);
  drawWaterfall(element("waterfall"), rows);
  const error = Math.max(0.01, 100 * explanation.error).toFixed(2);
  say("sampling", model.orders ? `They are sampled, with a standard error of up to ${error}.` : "");
}

/** Works in slices between keystrokes, and gives up when the patient changes. */
async function explainInSlices(model, current) {
  const work = explain(model, current.result.patient);
  await pause(60);
  while (shown === current) {
    for (const until = performance.now() + 30; performance.now() < until; ) {
      const { done, value } = work.next();
      if (!done) continue;
      current.explanation = value;
      showExplanation(model);
      return element("results").setAttribute("aria-busy", false);
    }
    await pause(0);
  }
}

function showHorizon({ label, in_full }) {
  say("horizon", label);
  say("horizon-in-full", in_full ?? label);
}

function update(model, controls) {
  if (model.timeline) showHorizon(horizonOf(model));
  const readings = controls.map((control, place) => readControl(model.fields[place], control));
  const wrong = model.fields.filter((_, place) => readings[place].error).map(({ label }) => label);
  const empty = controls.every((control) => !control.value.trim());
  shown = wrong.length || empty ? {} : { result: assess(model, patientOf(model, readings)) };
  annotate(model, controls, readings, shown.result?.flags ?? new Map());
  if (wrong.length) return showMessage(`Correct ${listed(wrong)} to see a risk.`);
  if (empty) return showMessage("Enter what is known of the patient, and the risk appears here.");
  showResult(model, shown.result);
  const unknown = readings.filter(({ value }) => Number.isNaN(value)).length;
  say("unknown", unknown ? `Unknown: ${unknown} of ${readings.length} values` : "");
  say("sentence", "Working out the reasons…");
  element("results").setAttribute("aria-busy", true);
  explainInSlices(model, shown);
}

function start(model) {
  const controls = model.fields.map((_, place) => element(`field-${place}`));
  const fill = (valueOf) => {
    controls.forEach((control, place) => (control.value = valueOf(model.fields[place]) ?? ""));
    update(model, controls);
  };
  element("patient").addEventListener("input", () => update(model, controls));
  element("patient").addEventListener("submit", (event) => event.preventDefault());
  element("example").addEventListener("click", () => fill((field) => field.example));
  element("clear").addEventListener("click", () => fill(() => ""));
  element("horizons")?.addEventListener("change", ({ target }) => {
    model = model.at(Number(target.value));
    update(model, controls);
  });
  element("example").disabled = element("clear").disabled = false;
  element("show-all").addEventListener("change", () => showExplanation(model));
  element("show-all").parentElement.hidden = model.predictors.length <= STEPS_SHOWN + 1;
  update(model, controls);
}

Promise.resolve()
  .then(() => loadModel(JSON.parse(element("data").textContent)))
  .then(start, (error) =>
    showMessage(`This file is damaged, or the browser is too old for it (${error.message}).`),
  );
