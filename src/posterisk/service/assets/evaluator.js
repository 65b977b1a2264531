// Risk draws from the model file's generic form. It mirrors posterisk.scoring.

const MISSING_LEVEL = -2;

const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);
const mean = (numbers) => sum(numbers) / numbers.length;
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const range = (length) => Array.from({ length }, (_, index) => index);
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

function interpolate(x, knots, scores) {
  if (Number.isNaN(x)) return NaN;
  const next = knots.findIndex((knot) => knot > x);
  if (next <= 0) return scores.at(next);
  const slope = (scores[next] - scores[next - 1]) / (knots[next] - knots[next - 1]);
  return scores[next - 1] + slope * (x - knots[next - 1]);
}

const STEPS = {
  standardised(step, x) {
    const z = ((Number.isNaN(x) ? step.fill : x) - step.centre) / step.scale;
    return [step.limit === null ? z : clamp(z, -step.limit, step.limit)];
  },
  interpolated: (step, x) => [interpolate(Number.isNaN(x) ? step.fill : x, step.knots, step.scores)],
  missing: (step, x) => [2 * (Number.isNaN(x) - step.share)],
  indicators(step, x) {
    const code = Number.isNaN(x) ? MISSING_LEVEL : x;
    const known = step.levels.includes(code) || code === step.omitted;
    return step.levels.map((level, index) => 2 * ((level === code) - step.shares[index]) * known);
  },
};

const GELU_SCALE = -2 * Math.sqrt(2 / Math.PI);

// Activations are { values, units, copies }: one copy while all draws agree, and then one a draw.

function activate(kind, { values, units, copies }) {
  const f = ["relu", "leaky_relu", "gelu", "tanh", "cube"].indexOf(kind);
  for (let at = 0; at < units * copies; at++) {
    const x = values[at];
    if (f === 0) values[at] = Math.max(x, 0);
    else if (f === 1) values[at] = Math.max(x, 0.01 * x);
    else if (f === 2) values[at] = x / (1 + Math.exp(GELU_SCALE * (x + 0.044715 * x * x * x)));
    else values[at] = f === 3 ? Math.tanh(x) : x * x * x;
  }
  return { values, units, copies };
}

/** From (draw, unit in, unit out) to (draw, unit out, unit in), so that sums read in order. */
function transposed({ shape: [, unitsIn, unitsOut], values }) {
  return values.map((_, at) => {
    const within = at % (unitsIn * unitsOut);
    return values[at - within + (within % unitsIn) * unitsOut + Math.floor(within / unitsIn)];
  });
}

function inner(x, from, w, at, length) {
  let even = length % 2 ? x[from + length - 1] * w[at + length - 1] : 0;
  let odd = 0;
  for (let k = 1; k < length; k += 2) {
    even += x[from + k - 1] * w[at + k - 1];
    odd += x[from + k] * w[at + k];
  }
  return even + odd;
}

function weigh({ diagonal, w, b, wStride, bStride, units, out }, x, draws) {
  const copies = wStride || bStride ? draws.length : x.copies;
  for (let copy = 0; copy < copies; copy++) {
    const from = x.copies > 1 ? copy * x.units : 0;
    const wAt = draws[copy] * wStride;
    for (let unit = 0; unit < units; unit++) {
      const product = diagonal
        ? x.values[from + unit] * w[wAt + unit]
        : inner(x.values, from, w, wAt + unit * x.units, x.units);
      out[copy * units + unit] = product + b[draws[copy] * bStride + unit];
    }
  }
  return { values: out, units, copies };
}

/** A function from activations and their draws to the next activations. */
function makeLayer({ kind, ...names }, arrays, draws) {
  if (!names.weight) return (x) => activate(kind, x);
  const [weight, bias] = [arrays[names.weight], arrays[names.bias]];
  const stride = ({ shape, values }) => (shape[0] > 1 ? values.length / shape[0] : 0);
  const layer = {
    diagonal: kind === "diagonal",
    w: kind === "diagonal" ? weight.values : transposed(weight),
    b: bias.values,
    wStride: stride(weight),
    bStride: stride(bias),
    units: bias.shape[1],
    out: new Float64Array(draws * bias.shape[1]),
  };
  return (x, chosen) => weigh(layer, x, chosen);
}

async function loadModel(data) {
  const arrays = {};
  for (const [name, array] of Object.entries(data.arrays)) arrays[name] = await inflate(array);
  const { encoding, hazards, check } = data.model;
  const head = (hazards ? hazardHead : logisticHead)(data, arrays);
  const blocks = data.model.blocks.map(({ inputs, layers, output }) => ({
    inputs,
    output,
    layers: layers.map((layer) => makeLayer(layer, arrays, data.draws)),
  }));
  const everyDraw = range(data.draws);

  function outputs(values, draws) {
    const encoded = encoding.steps
      .flatMap((step) => STEPS[step.kind](step, values[step.predictor]))
      .map((x) => clamp(x, -data.largestInput, data.largestInput));
    const totals = range(head.outputs).map(() => new Float64Array(draws.length));
    for (const { inputs, layers, output } of blocks) {
      const gathered = new Float64Array(inputs.map((input) => encoded[input]));
      const first = { values: gathered, units: inputs.length, copies: 1 };
      const term = layers.reduce((x, layer) => layer(x, draws), first);
      for (let place = 0; place < draws.length; place++) {
        totals[output][place] += term.values[place % term.copies];
      }
    }
    return totals;
  }

  /** The model of the risk by a horizon, which a yes-or-no outcome does without. */
  function at(horizon) {
    const riskDraws = (values, draws = everyDraw) => head.risk(outputs(values, draws), draws, horizon);
    const orders = arrays[data.model.orders];
    return { ...data, ...data.model, horizon, at, head, outputs, riskDraws, everyDraw, orders };
  }

  const model = at(hazards?.horizon);
  check.patients.forEach((patient, index) => {
    if (!(Math.abs(mean(model.riskDraws(coded(patient))) - check.risks[index]) < 1e-7)) {
      throw new Error("its check patients do not get the risks stored with them");
    }
  });
  return model;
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

function summarise(model, values) {
  const draws = model.riskDraws(values);
  const risk = mean(draws);
  const [low, high] = limits(model, draws);
  const sd = Math.sqrt(mean(draws.map((p) => (p - risk) ** 2)));
  const above = mean(draws.map((p) => p >= model.threshold));
  return { draws, risk, low, high, sd, above };
}
