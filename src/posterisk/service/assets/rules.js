// Flags, notes and the decision. It mirrors posterisk.scoring's cohort_profile, familiarity,
// referral and not_measured.

function oddBlank({ profiles, seldom_missing }, predictor) {
  if (profiles[predictor].missing === 0) return "missing";
  return seldom_missing.includes(predictor) ? "seldom" : null;
}

function oddValue({ spread, shares }, x) {
  if (Number.isNaN(x)) return null;
  if (spread) return x < spread.floor ? "below" : x > spread.ceiling ? "above" : null;
  if (shares.length) return shares[x] ? null : "unseen";
  return "unobserved";
}

const COMPARISONS = { "<": (x, y) => x < y, "<=": (x, y) => x <= y, ">": (x, y) => x > y, ">=": (x, y) => x >= y };

function isIneligible({ among, without, bounds }, x) {
  if (Number.isNaN(x)) return false;
  const listed = (!among.length || among.includes(x)) && !without.includes(x);
  return !(listed && bounds.every(([sign, bound]) => COMPARISONS[sign](x, bound)));
}

/** Gauss-Jordan on rows of [matrix, right side]. The matrix is positive definite. */
function solve(rows) {
  rows.forEach((pivot, at) => {
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[at] / pivot[at];
      pivot.forEach((x, column) => (row[column] -= factor * x));
    }
  });
  return rows.map((row, at) => row.at(-1) / row[at]);
}

/** The predictor that the others least expect, if the patient lies outside the ellipsoid. */
function unlikelyValue({ familiarity: { ellipsoid }, precision }, values) {
  if (!ellipsoid) return null;
  const scores = ellipsoid.axes.map((a) => interpolate(values[a.predictor], a.knots, a.scores));
  const gaps = range(scores.length).filter((axis) => Number.isNaN(scores[axis]));
  const z = scores.map((score) => score || 0);
  const system = gaps.map((a) => [...gaps.map((b) => precision[a][b]), -dot(precision[a], z)]);
  solve(system).forEach((likeliest, place) => (z[gaps[place]] = likeliest));
  const pull = precision.map((row) => dot(row, z));
  if (dot(pull, z) <= ellipsoid.limit) return null;
  const surprise = pull.map((x, axis) => Math.round((1e6 * x * x) / precision[axis][axis]));
  return ellipsoid.axes[surprise.indexOf(Math.max(...surprise))].predictor;
}

/** A map from each flagged predictor, or null for the blanks together, to the first reason found. */
function flagsOf(model, { values, unknown }) {
  const { reasons, predictors, familiarity } = model;
  const flags = new Map();
  const note = (predictor, reason) => flags.has(predictor) || flags.set(predictor, reason);
  for (const rule of model.eligibility) {
    if (isIneligible(rule, values[rule.predictor])) note(rule.predictor, rule.reason);
  }
  if (!familiarity) return flags;
  // An unknown value is not odd: the draws allow for it.
  const blanks = range(values.length).filter((at) => Number.isNaN(values[at]) && !unknown[at]);
  for (const predictor of blanks) {
    const odd = oddBlank(familiarity, predictor);
    if (odd) note(predictor, reasons[odd]);
  }
  if (familiarity.most_blanks && blanks.length > familiarity.most_blanks) note(null, reasons.blanks);
  familiarity.profiles.forEach((profile, predictor) => {
    const odd = oddValue(profile, values[predictor]);
    if (odd) note(predictor, reasons[odd]);
  });
  for (const { predictors: [first, second], codes } of familiarity.exclusions) {
    if (values[first] === codes[0] && values[second] === codes[1]) {
      note(first, reasons.excluded.replace("{other}", () => labelOf(predictors[second])));
    }
  }
  const unlikely = unlikelyValue(model, values);
  if (unlikely !== null) note(unlikely, reasons.unlikely);
  return flags;
}

/** A map from each number outside the range seen, though not far, to its `side` and `text`. */
function notesOf({ familiarity, notes }, { values }) {
  const found = (familiarity?.profiles ?? []).flatMap(({ spread }, predictor) => {
    const x = values[predictor];
    if (!spread || !(spread.floor <= x && x <= spread.ceiling)) return [];
    const [low, high] = [Math.min(spread.low, ...spread.codes), Math.max(spread.high, ...spread.codes)];
    if (low <= x && x <= high) return [];
    const side = x < low ? "below" : "above";
    return [[predictor, { side, text: notes[side].replace("{low}", low).replace("{high}", high) }]];
  });
  return new Map(found);
}

function isDoubtful({ referral: { plan, cutoff }, threshold, tie }, { risk, sd, above }) {
  if (plan.rule === "posterior") return plan.posterior[0] < above && above < plan.posterior[1];
  if (plan.rule === "zones") return sd > plan.zones.uncertain_sd;
  const doubt =
    plan.rule === "percentile"
      ? risk * (1 - risk)
      : Math.min(above, 1 - above) || -Math.abs(risk - threshold) / (sd + 1e-3);
  return doubt > cutoff + tie * Math.abs(cutoff);
}

/** How far each risk lies above the threshold, in log-odds. */
function logOddsAbove({ threshold, riskLimit }, risks) {
  const logit = (risk) => Math.log(risk) - Math.log1p(-risk);
  const logOdds = (risk) => clamp(logit(risk), logit(riskLimit), -logit(riskLimit));
  return risks.map((risk) => logOdds(risk) - logOdds(threshold));
}

const sideOf = ({ threshold }, risk) => (risk >= threshold ? "positive" : "negative");
const notMeasuredIn = ({ states }, { values, unknown }) => states.filter((at) => Number.isNaN(values[at]) && !unknown[at]);

/** Whether the first few fills put the patient too far on the `forced` side for the rest to matter. */
function isFar(model, patient, forced) {
  if (!model.pilot) return false;
  const above = logOddsAbove(model, model.riskDraws(patient, range(model.pilot.fills)));
  const margins = above.map((x) => (forced === "positive" ? x : -x));
  const middle = mean(margins);
  const sd = Math.sqrt(mean(margins.map((x) => (x - middle) ** 2)));
  return middle > model.pilot.distance * sd && margins.every((x) => x > 0);
}

/** The `risk` with what was not measured taken as unknown, if that changes the decision. */
function otherReading(model, patient, forced) {
  if (!notMeasuredIn(model, patient).length) return null;
  const allUnknown = patientWith(model, patient.values, () => false);
  if (isFar(model, allUnknown, forced)) return null;
  const summary = summarise(model, allUnknown);
  const other = { risk: summary.risk, forced: sideOf(model, summary.risk), doubtful: isDoubtful(model, summary) };
  return other.doubtful || other.forced !== forced ? other : null;
}

function assess(model, patient) {
  const summary = summarise(model, patient);
  const flags = flagsOf(model, patient);
  const doubtful = isDoubtful(model, summary);
  const unfamiliar = model.referral.plan.unfamiliar && flags.size > 0;
  const forced = sideOf(model, summary.risk);
  const ifUnknown = doubtful || unfamiliar ? null : otherReading(model, patient, forced);
  const decision = !model.decides ? "" : doubtful || unfamiliar || ifUnknown ? "refer" : forced;
  const notes = notesOf(model, patient);
  return { ...summary, patient, flags, notes, doubtful, unfamiliar, ifUnknown, forced, decision };
}
