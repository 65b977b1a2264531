// The sums of each block's first affine layer, a predictor at a time. It mirrors posterisk.scoring.graph.paired.

/** The parameters of one unit in each of these draws, side by side so that they are read in order. */
function ofUnit(parameter, draws, unit, width) {
  const [own, step] = [new Float64Array(draws.length * width), stride(parameter)];
  for (let place = 0; place < draws.length; place++) {
    for (let at = 0; at < width; at++) own[place * width + at] = parameter.values[draws[place] * step + unit * width + at];
  }
  return own;
}

/** Adds one unit's share to its block's sums, from its input in each draw. */
function addUnit(sums, { before, weight, start, units }, input, feature) {
  const count = feature.length;
  let x = input;
  for (const { kind, scale, shift } of before) {
    if (scale) for (let place = 0; place < count; place++) feature[place] = x[place] * scale[place] + shift[place];
    else activate(kind, x, feature, count);
    x = feature;
  }
  if (units === 1) {
    for (let place = 0; place < count; place++) sums[start + place] += x[place] * weight[place];
    return;
  }
  for (let place = 0, at = 0; place < count; place++) {
    const own = x[place];
    for (const end = at + units; at < end; at++) sums[start + at] += own * weight[at];
  }
}

/** A function from a list of draws to their `biases`, which are the sums of no predictor, and two steps. */
function makePaired(data, arrays, outputs) {
  const everyInput = inputsOf(data);
  const constant = (x) => ({ shape: [1, 1], values: [x] });
  const blocks = data.model.blocks.map(({ inputs, layers, output }) => {
    const first = [...layers.map(({ kind }) => kind), "affine"].indexOf("affine");
    const [weight, bias] = layers[first] ? [arrays[layers[first].weight], arrays[layers[first].bias]] : [1, 0].map(constant);
    const after = layers.slice(first + 1).map((layer) => makeLayer(layer, arrays, data.fills));
    return { inputs, output, before: layers.slice(0, first), weight, bias, after, units: bias.shape[1] };
  });

  return (draws) => {
    const count = draws.length;
    const starts = blocks.map((_, at) => count * sum(blocks.slice(0, at).map(({ units }) => units)));
    const biases = Float64Array.from(blocks.flatMap(({ bias, units }) => [...ofUnit(bias, draws, 0, units)]));
    const inputs = everyInput.map((input) => ({ ...input, readers: [] }));
    blocks.forEach((block, at) =>
      block.inputs.forEach((input, unit) => {
        const own = (name) => (name ? ofUnit(arrays[name], draws, unit, 1) : null);
        const before = block.before.map(({ kind, weight, bias }) => ({ kind, scale: own(weight), shift: own(bias) }));
        const weight = ofUnit(block.weight, draws, unit, block.units);
        inputs[input].readers.push({ before, weight, start: starts[at], units: block.units });
      }),
    );
    const inputsByPredictor = data.predictors.map((_, at) => inputs.filter(({ predictor }) => predictor === at));
    const [encoded, feature, ...totals] = range(2 + outputs).map(() => new Float64Array(count));

    /** Adds a predictor's term, from its value in each draw. */
    function addTerm(sums, predictor, values) {
      for (const { encode, readers } of inputsByPredictor[predictor]) {
        encode(values, encoded);
        for (const reader of readers) addUnit(sums, reader, encoded, feature);
      }
    }

    /** What the head is given, until the next call. It overwrites the sums. */
    function outputsOf(sums) {
      for (const total of totals) total.fill(0);
      blocks.forEach(({ after, output, units }, at) => {
        const own = { values: sums.subarray(starts[at]), units, copies: count };
        const term = after.reduce((x, layer) => layer(x, draws), own).values;
        for (let place = 0; place < count; place++) totals[output][place] += term[place];
      });
      return totals;
    }

    return { biases, addTerm, outputsOf };
  };
}
