// Fills for unknown values, from the predictors' joint distribution. It mirrors
// posterisk.scoring.joint, whose margins come with their bounds and moments worked out.

/** The latent's mean and variance given a value. The mean is NaN for a blank or a new level. */
function latentOf({ knots, edges, bounds, means, variances, is_number }, value, leastVariance) {
  const x = is_number ? clamp(value, knots[0], knots.at(-1)) : value;
  const at = knots.indexOf(x);
  if (at >= 0) return [means[at], variances[at]];
  return [is_number ? interpolate(x, edges, bounds) : NaN, leastVariance];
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

/** A function from a patient to their values and the hidden latents, with one entry a fill. */
function makeFiller({ model: { joint }, margins: given, leastVariance }, arrays) {
  const { states } = joint;
  const margins = joint.margins.map((margin, at) => {
    return { ...margin, ...given[at], edges: margin.knots.flatMap((knot) => [knot, knot]) };
  });
  const size = margins.length;
  const correlation = arrays[joint.correlation].values;
  const { values: noise, shape: [period] } = arrays[joint.noise];

  function latentsOf({ values, unknown }, fills) {
    const blanks = states.map((at) => (unknown[at] ? NaN : Number(Number.isNaN(values[at]))));
    const moments = [...values, ...blanks].map((x, at) => latentOf(margins[at], x, leastVariance));
    const seen = range(size).filter((at) => !Number.isNaN(moments[at][0]));
    const hidden = range(size).filter((at) => Number.isNaN(moments[at][0]));
    // With the known latents first, one Cholesky factor holds the others' means and covariance.
    const order = [...seen, ...hidden];
    const errors = seen.map((at) => moments[at][1] / (1 - moments[at][1]));
    const factor = cholesky(size, (a, b) => {
      return correlation[order[a] * size + order[b]] + (a === b ? (errors[a] ?? 0) : 0);
    });
    const shocks = new Float64Array(size);
    seen.forEach((at, row) => {
      const observed = moments[at][0] / (1 - moments[at][1]);
      shocks[row] = (observed - inner(factor, row * size, shocks, 0, row)) / factor[row * (size + 1)];
    });
    const latents = [];
    for (const at of hidden) latents[at] = new Float64Array(fills.length);
    fills.forEach((fill, place) => {
      for (let row = seen.length; row < size; row++) {
        shocks[row] = noise[(fill % period) * size + order[row]];
        latents[order[row]][place] = inner(factor, row * size, shocks, 0, row + 1);
      }
    });
    return latents;
  }

  return (patient, fills) => {
    const latents = latentsOf(patient, fills);
    const values = patient.values.map((value, at) => {
      if (!patient.unknown[at]) return value;
      // A value can be drawn as not measured.
      const state = states.includes(at) && patient.values.length + states.indexOf(at);
      return latents[at].map((latent, place) =>
        state && valueAt(margins[state], latents[state][place]) ? NaN : valueAt(margins[at], latent),
      );
    });
    return { values, latents };
  };
}
