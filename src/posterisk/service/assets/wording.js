// Results in words. Percentages, intervals and reasons mirror posterisk.scoring.wording.

const labelOf = (predictor) => predictor.label || predictor.name;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const listed = (names) => [names.slice(0, -1).join(", "), names.at(-1)].filter(Boolean).join(" and ");
const VERDICTS = { positive: "Positive", negative: "Negative", refer: "Uncertain" };

/** An event rate that only stands in for a threshold makes no one positive or negative. */
const verdictOf = ({ about }, decision) => (about.threshold_stands_in && decision !== "refer" ? "" : (VERDICTS[decision] ?? ""));
const lineName = ({ about }) => (about.threshold_stands_in ? "event rate" : "threshold");

function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1";
  if (share > 0.99 && share < 1) return ">99";
  const parts = share < 0.1 ? 10 : 1;
  return String(Math.floor(100 * parts * share + 0.5) / parts);
}

const percentOfRisk = (risk) => percent(clamp(risk, 1e-6, 1 - 1e-6));
const percentOfDraws = (share) => percent(Number(share.toFixed(9)));

/** With more digits when rounding would carry the risk across the threshold. */
function percentBeside(model, { risk, forced }) {
  let text = percentOfRisk(risk);
  for (const parts of model.decides ? [10, 100, 1000] : []) {
    const reaches = Number(text) >= Number(model.thresholdPercent);
    if (/[<>]/.test(text) || reaches === (forced === "positive")) break;
    text = String(Math.floor(100 * parts * risk + 0.5) / parts);
  }
  return text;
}

/** Limits that would read alike get another digit, or words. */
function intervalText({ low, high }) {
  if (low === null) return "";
  let ends = [low, high].map(percentOfRisk);
  if (ends[0] === ends[1]) {
    const side = { ">": "above", "<": "below" }[ends[0][0]];
    if (side) return `wholly ${side} ${ends[0].slice(1)}%`;
    const parts = high < 0.1 ? 100 : 10;
    ends = [low, high].map((end) => Math.floor(100 * parts * end + 0.5) / parts);
  }
  return `${ends[0]}% to ${ends[1]}%`;
}

/** The leading risk has the same digits wherever it appears. */
function curveText(model, result, cause, time) {
  const leading = cause === 0 && time === model.horizon;
  return leading ? percentBeside(model, result) : percentOfRisk(result.curves[cause].get(time).risk);
}

const horizonOf = ({ timeline, horizon }) => timeline.horizons.find(({ time }) => time === horizon);

/** Such as " by 5 years" or " by 5 years from this visit", and nothing for a yes-or-no outcome. */
const byHorizon = (model) => (model.timeline ? ` by ${horizonOf(model).label}${model.timeline.origin}` : "");

/** A change in risk, in percentage points. */
function points(change) {
  const size = Math.abs(100 * change).toFixed(1);
  return size === "0.0" ? size : (change > 0 ? "+" : "−") + size;
}

/** A model without a joint distribution reads every empty field as a blank. */
const blankText = (model) => (model.joint ? "not measured" : "left empty");

/** What moves the risk up from the baseline, and what moves it down, each with its value. */
function reasonsText(model, patient, reasons) {
  const { values } = patient;
  const effects = reasons.map(({ value }, at) => (isReason(model, patient, at) ? Number(value.toFixed(9)) : 0));
  const least = Math.max(0.2 * Math.max(...effects.map(Math.abs)), 0.0005);
  const named = [];
  const name = (at) => {
    const predictor = model.predictors[at];
    named.push(predictor);
    return `${labelOf(predictor)} ${Number.isNaN(values[at]) ? `(${blankText(model)})` : `=\u00a0${valueText(model, at, values[at])}`}`;
  };
  const sides = Object.entries({ Raised: 1, Lowered: -1 }).flatMap(([verb, sign]) => {
    const strong = range(effects.length).filter((at) => sign * effects[at] >= least);
    const leading = strong.sort((a, b) => sign * (effects[b] - effects[a])).slice(0, 3);
    return leading.length ? `${verb} most by ${listed(leading.map(name))}.` : [];
  });
  const treatment = named.find(({ is_treatment }) => is_treatment);
  const warning = treatment && `${labelOf(treatment)} was not analysed as randomised, so this does not show what the treatment would do.`;
  return [...sides, warning].filter(Boolean).join(" ");
}

function blanksText(model, { patient, ifUnknown }) {
  const labels = notMeasuredIn(model, patient).map((at) => labelOf(model.predictors[at]));
  const other = `unknown instead, the risk is ${percentBeside(model, ifUnknown)}%`;
  const outcome = ifUnknown.doubtful ? "the decision is in doubt" : "on the other side";
  return `that rests on ${listed(labels)} being not measured. If ${other} and ${outcome}`;
}

function decisionText(model, result) {
  if (!model.decides) return "The equation has no threshold, so no decision is given.";
  const { doubtful, unfamiliar, ifUnknown, forced } = result;
  const side = forced === "positive" ? "at or above" : "below";
  const standsIn = model.about.threshold_stands_in;
  const line = standsIn ? `study's event rate of ${model.thresholdPercent}%` : `${model.thresholdPercent}% threshold`;
  const placed = `The risk${byHorizon(model)} is ${side} the ${line}`;
  const doubt =
    model.referral.plan.rule === "posterior"
      ? `it could plausibly be ${forced === "positive" ? "below" : "above"} it`
      : "the model is too unsure of this patient";
  const strange = model.familiarity ? "these values are unlike those seen in development" : "a value is flagged";
  const blanks = ifUnknown && blanksText(model, result);
  const causes = [doubtful && doubt, unfamiliar && strange, blanks].filter(Boolean).join(", and ");
  if (standsIn) return `${placed}${causes && `, but ${causes}`}. No threshold for acting was chosen.`;
  return causes ? `${placed}, but ${causes}. A clinician should decide.` : `${placed}.`;
}

/** What stands in the way of a risk: a mistake in this visit, or else in the earliest that has one. */
function correctionText(model, visits, chosen) {
  const visit = [chosen, ...visits].find(({ readings }) => readings.some(({ error }) => error));
  if (!visit) return "";
  const wrong = fieldsWhere(model, (place) => visit.readings[place].error);
  const where = visit === chosen ? "" : ` in ${visit.tick ? `the visit of ${visit.name}` : visit.name}`;
  const isNew = visit === chosen && visits.length > 1 && !visit.tick && wrong.length === 1;
  return `${isNew ? "Fill in" : "Correct"} ${listed(wrong)}${where} to see a risk.`;
}

function lackingText(model, places) {
  const labels = fieldsWhere(model, (place) => places.includes(place));
  if (!labels.length) return "The equation gives no risk for these values.";
  return `No risk yet: fill in ${listed(labels)}. This model cannot allow for an unknown value.`;
}

function competingText(model, competing) {
  const interval = intervalText(competing);
  const risk = `${percentOfRisk(competing.risk)}%${interval && ` (${interval})`}`;
  return `Competing risk${byHorizon(model)}, that ${model.timeline.competing} comes first: ${risk}.`;
}

/** Such as "2 values unknown", and nothing for none. */
const valuesThatAre = (count, state) => (count ? `${count} value${count > 1 ? "s" : ""} ${state}` : "");

/** Which of several visits the result is for. */
function visitText(visits, visit) {
  if (visits.length < 2) return "";
  const rank = visits.indexOf(visit) + 1;
  return `Visit ${rank} of ${visits.length}, ${rank < visits.length ? "not " : ""}the latest: ${visit.name}.`;
}

/** The values that were not entered for this visit, but come from others. */
function carriedText(model, [earliest], { readings }) {
  const sources = [...new Set(readings.map(({ from }) => from).filter(Boolean))];
  const carried = sources.map((source) => {
    return `Carried forward from ${source}: ${listed(fieldsWhere(model, (place) => readings[place].from === source))}.`;
  });
  const { elapsed } = model.visits;
  const assumed =
    earliest.readings[elapsed]?.isCounted &&
    `The visit of ${earliest.name} is taken as the patient's first. If it was not, add the first, ` +
      `or fill in “${model.fields[elapsed].label}” for that visit.`;
  return [...carried, assumed].filter(Boolean).join(" ");
}

function chanceText(chance) {
  if (chance < 0.05) return "No one value is likely to settle the decision: the chance is under 5%.";
  const said = chance > 0.95 ? "over 95" : `about ${Math.round(100 * chance)}`;
  return `The chance that it settles the decision is ${said}%.`;
}

/** A threshold belongs to one horizon, so at any other the decision there is given too. */
function otherHorizonText(model, patient) {
  const { time, label } = model.timeline.first;
  if (model.horizon === time || !model.decides) return "";
  if (model.about.threshold_stands_in) return `That event rate is by ${label}, and does not suit this time.`;
  const { decision } = assess(model.at(time), patient);
  const chosen = `The ${model.thresholdPercent}% threshold was chosen for the risk by ${label}`;
  return `${chosen}, and may not suit this time. The decision on that risk is “${VERDICTS[decision]}”.`;
}

const in100 = (share) => (share < 0.005 ? "fewer than 1" : share >= 0.995 ? "more than 99" : Math.round(100 * share));
const aboutIn100 = (share) => `${typeof in100(share) === "number" ? "about " : ""}${in100(share)}`;

function peopleText(model, { risk, low, high, competing }) {
  const text = `Of 100 patients with these values, ${aboutIn100(risk)} would have the outcome${byHorizon(model)}.`;
  if (competing) return `${text} In ${aboutIn100(competing.risk)}, the competing event would come first.`;
  if (low === null || in100(low) === in100(high)) return text;
  return `${text} It could be from ${in100(low)} to ${in100(high)}; pale figures show the upper limit.`;
}

/** A number that was worked out from others is rounded. */
function valueText(model, at, value) {
  const { kind, levels, words } = model.predictors[at];
  const digits = model.expressions[at].tree.call && Math.abs(value) < 1000 ? 4 : 10;
  const spelt = kind === "category" ? levels[value] : String(+value.toPrecision(digits));
  if (Object.hasOwn(words.levels, spelt)) return words.levels[spelt];
  return kind === "number" && words.unit ? `${spelt}\u00a0${words.unit}` : spelt;
}
