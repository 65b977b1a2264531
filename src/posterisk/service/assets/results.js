// Puts a result on the page.

/**
 * `state` is "empty" or "error". An error keeps the results' room, so that the page stays put.
 * A phone's bottom bar gives the reason `inBrief`, if there is one.
 */
function showMessage(state, text, inBrief = "") {
  say("message", text);
  const { dataset } = element("results");
  dataset.state = state === "error" && dataset.state !== "empty" ? "error" : "empty";
  element("results").setAttribute("aria-busy", false);
  element("dock").hidden = !inBrief;
  say("dock-note", inBrief);
  say("dock-risk", "No risk yet");
  say("dock-decision", "");
}

const fieldsWhere = (model, test) => model.fields.filter((_, place) => test(place)).map(labelOf);

const isEntered = ({ value, notMeasured }) => notMeasured || !Number.isNaN(value);

/** A field that only puts visits in order is none of the model's values. */
const usedBy = (model, readings) => readings.filter((_, place) => model.fields[place].predictors.length);

function showFlags(model, { flags, notes }) {
  const remarks = [...flags, ...[...notes].flatMap(([at, { text }]) => (flags.has(at) ? [] : [[at, text]]))];
  const labelsByText = new Map();
  for (const [at, text] of remarks) {
    const label = at === null ? `Values ${blankText(model)}` : labelOf(model.predictors[at]);
    labelsByText.set(text, [...(labelsByText.get(text) ?? []), label]);
  }
  const items = [...labelsByText].map(([text, labels]) => html("li", {}, html("b", {}, labels.join(", ")), `: ${text}.`));
  element("flags").replaceChildren(...items);
}

/** Says which values are not this patient's, and which are lacking. */
function showProvenance(model, readings) {
  const examples = fieldsWhere(model, (place) => readings[place].isExample);
  const used = usedBy(model, readings);
  const entered = used.filter(isEntered);
  const empty = fieldsWhere(model, (place) => used.includes(readings[place]) && !isEntered(readings[place]));
  const some = examples.length < entered.length ? `Still the example's values: ${listed(examples)}.` : "";
  say("example-mark", examples.length ? some || "Example: typical values, of no real patient." : "");
  const lacking = `${empty.length} of ${used.length} values ${empty.length > 1 ? "are" : "is"} unknown.`;
  say("unknown", empty.length && model.joint ? lacking : "");
  const misread =
    `Empty: ${listed(empty)}. This model cannot allow for unknown values. ` +
    "It reads an empty field as not measured, which can itself move the risk, and the interval does not widen.";
  // A model without a profile gives a risk only if it has no use for the empty fields.
  const misleads = empty.length && !model.joint && model.familiarity;
  say("empty-fields", misleads ? misread : "");
  const gaps = misleads ? "Empty fields may mislead" : model.joint && valuesThatAre(empty.length, "unknown");
  say("dock-note", [examples.length && "Example", gaps].filter(Boolean).join(". "));
}

/** Adds the curves to the result. */
function showOverTime(model, result) {
  result.curves = risksOverTime(model, result.patient);
  if (model.timeline.is_continuous) drawCurves(["curve", "competing-curve"].map(element), model, result);
  drawCurveTable(element("risks-by-time"), model, result);
}

/** The risk and the decision, which follow each keystroke. */
function showAnswer(model, result, readings) {
  const [risk, interval] = [percentBeside(model, result), intervalText(result)];
  document.body.dataset.decision = result.decision;
  element("results").dataset.state = "result";
  say("risk", `${risk}%`);
  say("interval", model.whyNoLimits ?? `95% interval ${interval}.`);
  say("decision", verdictOf(model, result.decision));
  say("decision-text", decisionText(model, result));
  result.competing = model.timeline?.competing ? competingRisk(model, result.patient) : undefined;
  say("competing-risk", result.competing ? competingText(model, result.competing) : "");
  if (model.arms) showArms(model, result);
  say("dock-risk", `Risk ${risk}%${interval && ` (${interval})`}${byHorizon(model)}${model.arms ? " with the control" : ""}`);
  say("dock-decision", verdictOf(model, result.decision));
  element("dock").hidden = false;
  // Beside any other result, the action could be read as advice.
  const applies = result.decision === "positive" && model.horizon === model.timeline?.first.time;
  element("action")?.toggleAttribute("hidden", !applies);
  result.next = measureNext(model, result);
  const advice = ({ predictor, chance }) => [
    html("b", {}, `Measure next: ${labelOf(model.predictors[predictor])}.`),
    ` ${chanceText(chance)}`,
  ];
  element("measure-next").replaceChildren(...(result.next ? advice(result.next) : []));
  showFlags(model, result);
  showProvenance(model, readings);
  if (model.timeline) say("other-horizon", otherHorizonText(model, result.patient));
  say("reasons", model.familiarity ? "Working out the reasons…" : "");
}

/** Says which visit the result is for, and what it takes from the others. */
function showVisit(model, { visits, visit }) {
  const isEarlier = visit !== visits.at(-1);
  say("visit-mark", visitText(visits, visit));
  element("visit-mark").className = isEarlier ? "notice" : "muted";
  if (isEarlier) say("dock-note", [textOf("dock-note"), "Not the latest visit"].filter(Boolean).join(". "));
  say("carried", carriedText(model, visits, visit));
  element("across-visits").hidden = visits.length < 2;
  element("across-visits").classList.add("stale");
}

function showFigures(model, result) {
  if (model.timeline) showOverTime(model, result);
  drawPeople(element("people"), result);
  say("people-text", peopleText(model, result));
  if (model.draws === 1) return;
  drawPosterior(element("posterior"), model, result);
  const plausible = `${result.draws.length} plausible risks for this patient`;
  const reaching = `${percentOfDraws(result.above)}% reach the ${lineName(model)}`;
  say("posterior-text", model.decides ? `Of ${plausible}, ${reaching}.` : `${plausible}.`);
}

function showExplanation(model, { result, explanation }) {
  if (!explanation) return;
  say("reasons", reasonsText(model, result.patient, explanation.reasons));
  const rows = waterfallRows(model, result, explanation, element("show-all").checked);
  drawWaterfall(element("waterfall"), rows);
  const known = model.predictors.filter((_, at) => isReason(model, result.patient, at)).length;
  element("show-all").parentElement.hidden = known <= STEPS_SHOWN + 1;
  const error = Math.max(0.01, 100 * explanation.error).toFixed(2);
  say("sampling", model.orders ? `They are sampled, with a standard error of up to ${error}.` : "");
}

function showHorizon({ label, in_full }) {
  say("horizon", label);
  say("horizon-in-full", in_full ?? label);
}
