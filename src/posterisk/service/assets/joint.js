// Fills for unknown values, from the predictors' joint distribution. It mirrors
// posterisk.scoring.missing.joint, whose margins come with their bounds and knots' observations worked out.

/** A function from a component to the value's observation, its variance and its log correction.
 * It is null for a blank or a new level. */
function observationOf({ knots, edges, bounds, table, is_number }, value, leastVariance) {
  const x = is_number ? clamp(value, knots[0], knots.at(-1)) : value;
  const at = knots.indexOf(x);
  if (at >= 0) return (component) => table.values.subarray(3 * (at * table.shape[1] + component));
  const between = is_number ? interpolate(x, edges, bounds) : NaN;
  return Number.isNaN(between) ? null : () => [between, leastVariance, 0];
}

function valueAt({ knots, edges, bounds, is_number, is_whole }, latent) {
  if (is_number) {
    const x = interpolate(latent, bounds, edges);
    return is_whole ? Math.floor(x + 0.5) : x;
  }
  let at = 0;
  while (at < knots.length - 1 && bounds[2 * at + 1] < latent) at++;
  return knots[at];
}

/** The lower factor, row after row, of the matrix whose cells `entry` gives. */
function cholesky(size, entry) {
  const factor = new Float64Array(size * size);
  for (let row = 0; row < size; row++) {
    for (let column = 0; column <= row; column++) {
      const rest = entry(row, column) - inner(factor, row * size, factor, column * size, column);
      factor[row * size + column] = row === column ? Math.sqrt(rest) : rest / factor[column * (size + 1)];
    }
  }
  return factor;
}

/** The joint distribution's arrays and margins, with the steps that every way of filling takes. */
function makeJoint({ model: { joint }, bounds, places, leastVariance }, arrays) {
  const { states } = joint;
  const margins = joint.margins.map((margin, at) => {
    const edges = Float64Array.from(margin.knots.flatMap((knot) => [knot, knot]));
    const [knots, { is_number, is_whole }] = [Float64Array.from(margin.knots), margin];
    return { knots, is_number, is_whole, edges, bounds: Float64Array.from(bounds[at]), table: arrays[`knots-${at}`] };
  });
  const size = margins.length;
  const [shares, means, covariances, noise] = ["shares", "means", "covariances", "noise"].map(
    (name) => arrays[joint[name]].values,
  );

  /** A predictor's own latent, then that of any state. */
  const latentsOf = (at) => (states.includes(at) ? [at, size - states.length + states.indexOf(at)] : [at]);

  /** By latent, and null for one that is hidden. */
  function observationsOf({ values, unknown }) {
    const blanks = states.map((at) => (unknown[at] ? NaN : Number(Number.isNaN(values[at]))));
    return [...values, ...blanks].map((x, at) => observationOf(margins[at], x, leastVariance));
  }

  /** Each fill's component. */
  function chosen(components, fills) {
    const likeliest = Math.max(...components.map((each) => each.logChance));
    let total = 0;
    const chances = components.map((each) => (total += Math.exp(each.logChance - likeliest)));
    return fills.map((fill) => components[chances.findIndex((x) => x >= places[fill % places.length] * total)]);
  }

  /** An unknown value in each fill. It can be drawn as not measured. */
  function valuesOf(predictor, latents, values = new Float64Array(latents[predictor].length)) {
    const [own, state] = latentsOf(predictor);
    for (let place = 0; place < values.length; place++) {
      const isBlank = state && valueAt(margins[state], latents[state][place]);
      values[place] = isBlank ? NaN : valueAt(margins[own], latents[own][place]);
    }
    return values;
  }

  const noiseOf = (fill, latent) => noise[(fill % places.length) * size + latent];
  return { size, shares, means, covariances, noiseOf, latentsOf, observationsOf, chosen, valuesOf };
}

/** A function from a patient to their values and the hidden latents, with one entry a fill. */
function makeFiller({ size, shares, means, covariances, noiseOf, observationsOf, chosen, valuesOf }) {
  /** With the known latents first, one Cholesky factor holds the others' means and covariance. */
  function conditioned(component, order, observations) {
    const start = component * size;
    const observed = observations.map((observation) => observation(component));
    const factor = cholesky(size, (a, b) => {
      const error = a === b && a < observed.length ? observed[a][1] : 0;
      return covariances[(start + order[a]) * size + order[b]] + error;
    });
    const shocks = new Float64Array(size);
    let logChance = Math.log(shares[component]);
    observed.forEach(([seen, , correction], row) => {
      const sd = factor[row * (size + 1)];
      shocks[row] = (seen - means[start + order[row]] - inner(factor, row * size, shocks, 0, row)) / sd;
      logChance += correction - shocks[row] ** 2 / 2 - Math.log(sd);
    });
    return { start, factor, shocks, logChance };
  }

  return (patient, fills) => {
    const observations = observationsOf(patient);
    const hidden = range(size).filter((at) => !observations[at]);
    const order = [...range(size).filter((at) => observations[at]), ...hidden];
    const components = range(shares.length).map((at) => conditioned(at, order, observations.filter(Boolean)));
    const latents = [];
    for (const at of hidden) latents[at] = new Float64Array(fills.length);
    chosen(components, fills).forEach(({ start, factor, shocks }, place) => {
      for (let row = size - hidden.length; row < size; row++) {
        shocks[row] = noiseOf(fills[place], order[row]);
        latents[order[row]][place] = means[start + order[row]] + inner(factor, row * size, shocks, 0, row + 1);
      }
    });
    const values = patient.values.map((value, at) => (patient.unknown[at] ? valuesOf(at, latents) : value));
    return { values, latents };
  };
}
