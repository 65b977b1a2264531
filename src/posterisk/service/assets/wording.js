// Results in words. `percent` and `sentence` mirror posterisk.scoring.wording.

const labelOf = (predictor) => predictor.label || predictor.name;
const listed = (names) => [names.slice(0, -1).join(", "), names.at(-1)].filter(Boolean).join(" and ");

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
  for (const parts of [10, 100, 1000]) {
    const reaches = Number(text) >= Number(model.thresholdPercent);
    if (/[<>]/.test(text) || reaches === (forced === "positive")) break;
    text = String(Math.floor(100 * parts * risk + 0.5) / parts);
  }
  return text;
}

const intervalText = ({ low, high }) =>
  low === null ? "" : `${percentOfRisk(low)}% to ${percentOfRisk(high)}%`;

/** The leading risk has the same digits wherever it appears. */
function curveText(model, result, cause, time) {
  const leading = cause === 0 && time === model.horizon;
  return leading ? percentBeside(model, result) : percentOfRisk(result.curves[cause].get(time).risk);
}

const horizonOf = ({ timeline, horizon }) => timeline.horizons.find(({ time }) => time === horizon);

/** Such as " by 5 years", and nothing for a yes-or-no outcome. */
const byHorizon = (model) => (model.timeline ? ` by ${horizonOf(model).label}` : "");

/** A change in risk, in percentage points. */
function points(change) {
  const size = Math.abs(100 * change).toFixed(1);
  return size === "0.0" ? size : (change > 0 ? "+" : "−") + size;
}

function leadingReasons(model, reasons) {
  const direction = Math.sign(sum(reasons.map(({ value }) => value)));
  const push = reasons.map(({ value }) => Number(Math.max(value * direction, 0).toFixed(9)));
  if (!sum(push)) return "";
  const leading = range(push.length).sort((a, b) => push[b] - push[a]).slice(0, 3);
  const covered = leading.map((_, place) => sum(leading.slice(0, place + 1).map((at) => push[at])));
  const enough = covered.findIndex((part) => part > sum(push) / 2) + 1;
  const names = leading.slice(0, enough || 3).map((at) => labelOf(model.predictors[at]));
  return `; ${enough ? "mostly from" : "led by"} ${listed(names)}`;
}

function sentence(model, result, reasons) {
  let text = `Risk${model.timeline ? `${byHorizon(model)}:` : ""} ${percentBeside(model, result)}%`;
  if (result.low !== null) {
    const [low, high] = [result.low, result.high].map(percentOfRisk);
    text += /[<>]/.test(low + high) ? ` (${low}% to ${high}%)` : ` (${low}-${high}%)`;
  }
  const positive = result.forced === "positive";
  text += `, ${positive ? "above" : "below"} the ${model.thresholdPercent}% threshold`;
  if (model.draws > 1) {
    text += ` in ${percentOfDraws(positive ? result.above : 1 - result.above)}% of draws`;
  }
  return `${text}${leadingReasons(model, reasons)}.`;
}

function decisionText(model, { doubtful, unfamiliar, forced }) {
  const side = forced === "positive" ? "at or above" : "below";
  const placed = `risk${byHorizon(model)} is ${side} the ${model.thresholdPercent}% threshold`;
  const doubt =
    model.referral.plan.rule === "posterior"
      ? "the model is split on whether this patient reaches the threshold"
      : "the model is too unsure of this patient";
  const strange = "these values are unlike those seen in development";
  const causes = [doubtful && doubt, unfamiliar && strange].filter(Boolean).join(", and ");
  return `${causes && `A clinician should decide: ${causes}. `}The estimated ${placed}.`;
}

/** A threshold belongs to one horizon, so at any other the decision there is given too. */
function otherHorizonText(model, patient) {
  const { time, label } = model.timeline.first;
  if (model.horizon === time) return "";
  const { decision } = assess(model.at(time), patient);
  const chosen = `The ${model.thresholdPercent}% threshold was chosen for the risk by ${label}`;
  return `${chosen}, and may not suit this time. The decision on that risk is “${decision}”.`;
}

function peopleText(model, { risk, low, high, competing }) {
  const count = (share) =>
    share < 0.005 ? "fewer than 1" : share >= 0.995 ? "more than 99" : Math.round(100 * share);
  const about = (share) => `${typeof count(share) === "number" ? "about " : ""}${count(share)}`;
  const text = `Of 100 patients with these values, ${about(risk)} would have the outcome${byHorizon(model)}.`;
  if (competing) return `${text} In ${about(competing.risk)}, the competing event would come first.`;
  if (low === null || count(low) === count(high)) return text;
  return `${text} It could be from ${count(low)} to ${count(high)}; pale figures show the upper limit.`;
}

function valueText(predictor, value) {
  if (Number.isNaN(value)) return "not measured";
  return predictor.kind === "category" ? predictor.levels[value] : String(+value.toPrecision(10));
}
