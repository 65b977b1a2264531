// From a patient's values to the sums of a model's blocks. It mirrors posterisk.scoring.graph.evaluator.

const MISSING_LEVEL = -2;

const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);
const mean = (numbers) => sum(numbers) / numbers.length;
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const range = (length) => Array.from({ length }, (_, index) => index);
const dot = (a, b) => sum(a.map((x, index) => x * b[index]));

function interpolate(x, knots, scores) {
  if (Number.isNaN(x)) return NaN;
  if (x < knots[0]) return scores[0];
  let next = 1;
  for (let last = knots.length; next < last; ) {
    const middle = (next + last) >> 1;
    if (knots[middle] <= x) next = middle + 1;
    else last = middle;
  }
  if (next === knots.length) return scores[next - 1];
  const slope = (scores[next] - scores[next - 1]) / (knots[next] - knots[next - 1]);
  return scores[next - 1] + slope * (x - knots[next - 1]);
}

// From a step to its inputs, as functions that encode the values in `from` into `to`. Each kind has
// a loop of its own, since a call for each value would take longer than the arithmetic.
const STEPS = {
  standardised: ({ fill, centre, scale, limit }, largest) => [
    (from, to) => {
      const most = Math.min(limit ?? largest, largest);
      for (let at = 0; at < from.length; at++) {
        to[at] = clamp(((Number.isNaN(from[at]) ? fill : from[at]) - centre) / scale, -most, most);
      }
    },
  ],
  interpolated({ fill, ...step }, largest) {
    const [knots, scores] = [Float64Array.from(step.knots), Float64Array.from(step.scores)];
    const encode = (from, to) => {
      for (let at = 0; at < from.length; at++) {
        to[at] = clamp(interpolate(Number.isNaN(from[at]) ? fill : from[at], knots, scores), -largest, largest);
      }
    };
    return [encode];
  },
  missing: ({ share }) => [
    (from, to) => {
      for (let at = 0; at < from.length; at++) to[at] = 2 * ((Number.isNaN(from[at]) ? 1 : 0) - share);
    },
  ],
  indicators({ levels, shares, omitted }) {
    const known = new Set([...levels, omitted]);
    return levels.map((level, index) => (from, to) => {
      for (let at = 0; at < from.length; at++) {
        const code = Number.isNaN(from[at]) ? MISSING_LEVEL : from[at];
        to[at] = known.has(code) ? 2 * ((level === code ? 1 : 0) - shares[index]) : 0;
      }
    });
  },
};

/** The encoded inputs: each one's predictor, and the function that makes it. */
const inputsOf = ({ model: { encoding }, largestInput }) =>
  encoding.steps.flatMap((step) =>
    STEPS[step.kind](step, largestInput).map((encode) => ({ predictor: step.predictor, encode })),
  );

const GELU_SCALE = -2 * Math.sqrt(2 / Math.PI);

function activate(kind, from, to, length) {
  if (kind === "tanh") {
    for (let at = 0; at < length; at++) to[at] = 1 - 2 / (1 + Math.exp(2 * from[at]));
    return;
  }
  const f = ["relu", "leaky_relu", "gelu", "cube"].indexOf(kind);
  for (let at = 0; at < length; at++) {
    const x = from[at];
    if (f === 0) to[at] = Math.max(x, 0);
    else if (f === 1) to[at] = Math.max(x, 0.01 * x);
    else to[at] = f === 2 ? x / (1 + Math.exp(GELU_SCALE * (x + 0.044715 * x * x * x))) : x * x * x;
  }
}

// Activations are { values, units, copies }: one copy while all draws agree, and then one a draw.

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

/** From one draw's parameters to the next one's. An axis of one draw is shared. */
const stride = ({ shape, values }) => (shape[0] > 1 ? values.length / shape[0] : 0);

/** A function from activations and their draws to the next activations. */
function makeLayer({ kind, ...names }, arrays, draws) {
  if (!names.weight) {
    return (x) => {
      activate(kind, x.values, x.values, x.units * x.copies);
      return x;
    };
  }
  const [weight, bias] = [arrays[names.weight], arrays[names.bias]];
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

function gather(encoded, inputs, draws) {
  const units = inputs.length;
  const copies = inputs.every((input) => encoded[input].length === 1) ? 1 : draws;
  const values = new Float64Array(units * copies);
  inputs.forEach((input, unit) => {
    const x = encoded[input];
    for (let copy = 0; copy < copies; copy++) values[copy * units + unit] = x[x.length > 1 ? copy : 0];
  });
  return { values, units, copies };
}

/** A function from values and a list of up to `mostDraws` draws to an array for each output. */
function makeEvaluator(data, arrays, outputs, mostDraws) {
  const blocks = data.model.blocks.map((block) => {
    return { ...block, layers: block.layers.map((layer) => makeLayer(layer, arrays, mostDraws)) };
  });
  const everyInput = inputsOf(data);
  return (values, draws) => {
    // A value that differs between draws is an array.
    const encoded = everyInput.map(({ predictor, encode }) => {
      const x = Float64Array.from(typeof values[predictor] === "number" ? [values[predictor]] : values[predictor]);
      encode(x, x);
      return x;
    });
    const totals = range(outputs).map(() => new Float64Array(draws.length));
    for (const { inputs, layers, output } of blocks) {
      const term = layers.reduce((x, layer) => layer(x, draws), gather(encoded, inputs, draws.length));
      for (let place = 0; place < draws.length; place++) {
        totals[output][place] += term.values[place % term.copies];
      }
    }
    return totals;
  };
}
