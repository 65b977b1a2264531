// From the entries of each visit to what was known by then. It mirrors posterisk.cohort.loading.visits.
// The patient of a model without visits has just one.

const hasValue = ({ value }) => Number.isFinite(value);
const numberText = (x) => String(+x.toPrecision(10));

/** The `time` of each visit, and the `place` of the field to ask for it. Dates come before days. */
function clockOf({ visits: { time, elapsed, isDate }, constants }, own) {
  const values = own.map((readings) => readings.map(({ value }) => value ?? NaN));
  const times = values.map((each) => predictorFrom(time, each, constants).value);
  const days = elapsed === null ? [] : values.map((each) => each[elapsed]);
  const count = (numbers) => numbers.filter(Number.isFinite).length;
  const byDays = count(days) > count(times);
  return byDays ? { times: days, place: elapsed } : { times, place: time.places.at(-1), isDate };
}

/** Dates count on from the visit before. An earliest visit that does not say is taken as the first. */
function countDays({ visits: { elapsed } }, visit, before) {
  const given = visit.readings[elapsed];
  const counted = before ? (before.readings[elapsed].value ?? NaN) + visit.time - before.time : 0;
  if (given.error || Number.isNaN(counted)) return;
  if (!hasValue(given)) visit.readings[elapsed] = { value: counted, isCounted: true };
  else if (before && Math.abs(given.value - counted) > 1) {
    visit.readings[elapsed] = { error: `The dates give ${numberText(counted)}.`, wait: TIME_TO_FINISH };
  }
}

/** A blank takes the latest earlier value, and says which visit that is `from`. */
function carryForward({ visits: { timing } }, visit, before) {
  before.readings.forEach((earlier, place) => {
    const own = visit.readings[place];
    if (place < timing || own.error || hasValue(own)) return;
    if (hasValue(earlier)) visit.readings[place] = { from: before.name, ...earlier };
    else if (earlier.notMeasured) own.notMeasured = true;
  });
}

/** In order of time. Each has its index `at` among those entered, its `readings` and its `name`. */
function readVisits(model, entered) {
  const own = entered.map(({ entries, examples }) =>
    model.fields.map((field, place) => ({ ...readField(field, entries[place]), isExample: examples[place] })),
  );
  if (!model.visits) return [{ at: 0, readings: withFaults(model, own[0]) }];

  const { times, place, isDate } = clockOf(model, own);
  const [prefix, suffix] = place === model.visits.elapsed ? ["day ", ""] : isDate ? ["", ""] : model.visits.named;
  const visits = own.map((readings, at) => {
    const time = times[at];
    const tick = Number.isNaN(time) ? "" : isDate ? dateText(time) : String(+time.toPrecision(6));
    return { at, time, readings, tick, name: tick ? prefix + tick + suffix : "a visit without a time" };
  });
  const timed = visits.filter(({ tick }) => tick).sort((a, b) => a.time - b.time);
  const untimed = visits.filter(({ tick }) => !tick);
  const refuse = ({ readings }, error, wait) => readings[place].error || (readings[place] = { error, wait });
  timed.forEach((visit, rank) => {
    const before = timed[rank - 1];
    if (isDate && model.visits.elapsed !== null) countDays(model, visit, before);
    if (before) carryForward(model, visit, before);
    if (before?.time === visit.time) refuse(visit, "Another visit has this time.", TIME_TO_FINISH);
  });
  if (visits.length > 1) for (const visit of untimed) refuse(visit, "Say when this visit was.", Infinity);
  return [...timed, ...untimed].map((visit) => ({ ...visit, readings: withFaults(model, visit.readings) }));
}
