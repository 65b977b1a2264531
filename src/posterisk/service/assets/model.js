// The page's data as a model that gives risk draws. It mirrors posterisk.scoring.missing.unknown.
// A patient is { values, unknown }, by predictor. A NaN that is not unknown was not measured.
// In a trial its values are those of a control, and it may have the code of another `arm`.

const coded = (row) => row.map((x) => x ?? NaN);

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const size = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return bits & 32768 ? -size : size;
}

async function inflate({ type, shape, deflated }) {
  const text = atob(deflated);
  const packed = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = await new Response(stream).arrayBuffer();
  const views = { float16: Uint16Array, float32: Float32Array, float64: Float64Array };
  const values = new Float64Array(new (views[type] ?? Int32Array)(bytes));
  return { shape, values: type === "float16" ? values.map(fromHalf) : values };
}

async function loadModel(data) {
  const arrays = {};
  for (const [name, array] of Object.entries(data.arrays)) arrays[name] = await inflate(array);
  const { hazards, joint, check } = data.model;
  const head = (hazards ? hazardHead : logisticHead)(data, arrays);
  const evaluate = makeEvaluator(data, arrays, head.outputs, data.fills);
  const copula = joint && makeJoint(data, arrays);
  const fill = joint && makeFiller(copula);
  const paired = makePaired(data, arrays, head.outputs);
  const [everyDraw, everyFill] = [range(data.draws), range(data.fills)];

  /** Fill i goes with draw i, and a model with too few draws uses each several times. */
  const drawsFor = ({ unknown }) => (unknown.includes(true) ? everyFill : everyDraw);

  /** What the head is given, for some of the patient's draws. */
  function outputsOf(patient, chosen = drawsFor(patient)) {
    const { values } = patient.unknown.includes(true) ? fill(patient, chosen) : patient;
    const draws = chosen.map((at) => at % data.draws);
    // Unknown values are filled before the arm is changed, so that every arm gets the same ones.
    const inArm = (x, at) => (at === data.arms?.position ? (patient.arm ?? x) : x);
    return [evaluate(values.map(inArm), draws), draws];
  }

  /** The model of the risk by a horizon, which a yes-or-no outcome does without. */
  function at(horizon) {
    const riskDraws = (patient, chosen) => head.risk(...outputsOf(patient, chosen), horizon);
    const parts = { head, copula, fill, paired, everyFill, drawsFor, outputsOf, orders: arrays[data.model.orders] };
    return { ...data, ...data.model, ...parts, horizon, at, riskDraws };
  }

  const model = at(hazards?.horizon);
  check.patients.forEach((row, index) => {
    const patient = patientWith(model, coded(row), () => true);
    if (!(Math.abs(mean(model.riskDraws(patient)) - check.risks[index]) < 1e-7)) {
      throw new Error("its check patients do not get the risks stored with them");
    }
  });
  return model;
}

/** A blank is unknown, unless it was `notMeasured` and the model learned that state. */
function patientWith({ joint, states }, values, notMeasured) {
  const isUnknown = (x, at) => Number.isNaN(x) && !(states.includes(at) && notMeasured(at));
  return { values, unknown: values.map((x, at) => joint !== null && isUnknown(x, at)) };
}

/** The 2.5th and 97.5th percentiles, or nulls when the model has too few draws. */
function limits(model, draws) {
  if (model.whyNoLimits) return [null, null];
  const ordered = Float64Array.from(draws).sort();
  return [0.025, 0.975].map((level) => {
    const place = level * (ordered.length - 1);
    const below = Math.floor(place);
    return ordered[below] + (place - below) * (ordered[below + 1] - ordered[below]);
  });
}

function competingRisk(model, patient) {
  const [draws] = model.head.risksBy(...model.outputsOf(patient), [model.horizon], 1);
  const [low, high] = limits(model, draws);
  return { risk: mean(draws), low, high };
}

function summarise(model, patient) {
  const draws = model.riskDraws(patient);
  const risk = mean(draws);
  const [low, high] = limits(model, draws);
  const sd = Math.sqrt(mean(draws.map((p) => (p - risk) ** 2)));
  const above = mean(draws.map((p) => p >= model.threshold));
  return { draws, risk, low, high, sd, above };
}
