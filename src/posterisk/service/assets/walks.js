// The hidden latents as one patient becomes another, a predictor at a time. It mirrors posterisk.scoring.missing.walks.

/** An observation multiplies the density by exp(constant + pull z - weight z² / 2). */
function naturalParameters(observation, component) {
  if (!observation) return [0, 0, 0];
  const [seen, error, correction] = observation(component);
  return [1 / error, seen / error, correction - (seen ** 2 / error + Math.log(error)) / 2];
}

/** Changes one latent's observation by so much, as a Kalman filter would. Only the `live` latents are kept up. */
function reobserve(state, latent, [weight, pull, constant], live) {
  const { centres, covariance, column } = state;
  const size = centres.length;
  // The lower triangle alone is kept up.
  for (const at of live) column[at] = covariance[Math.max(at, latent) * size + Math.min(at, latent)];
  const [before, scale] = [centres[latent], 1 + weight * column[latent]];
  const shift = (pull - weight * before) / scale;
  state.logChance += constant + before * (pull - (weight * before) / 2);
  state.logChance += (column[latent] * scale * shift ** 2 - Math.log(scale)) / 2;
  for (const at of live) centres[at] += shift * column[at];
  if (!weight) return;
  state.factor = null;
  for (let a = 0; a < live.length; a++) {
    const [row, fall] = [live[a] * size, (column[live[a]] * weight) / scale];
    for (let b = 0; b <= a; b++) covariance[row + live[b]] -= fall * column[live[b]];
  }
}

/** A function from some fills to a new walk. The two patients lack the same unknown values. */
function makeWalks(joint, first, last) {
  const { size, shares, means, covariances, noiseOf, latentsOf, observationsOf, chosen, valuesOf } = joint;
  const [from, to] = [first, last].map(observationsOf);
  const isHidden = (at) => !from[at] || !to[at];
  const start = range(shares.length).map((component) => ({
    logChance: Math.log(shares[component]),
    centres: means.slice(component * size, (component + 1) * size),
    covariance: covariances.slice(component * size ** 2, (component + 1) * size ** 2),
    column: new Float64Array(size),
    factor: null,
  }));
  const all = range(size);
  // By latent, and then by component.
  const changes = all.map((at) =>
    start.map((state, component) => {
      const [before, after] = [from, to].map((end) => naturalParameters(end[at], component));
      reobserve(state, at, before, all);
      return after.map((x, part) => x - before[part]);
    }),
  );
  const changing = changes.map((each) => each.flat().some(Boolean));
  const lacking = range(first.unknown.length).filter((at) => first.unknown[at]);

  return (fills) => {
    const states = start.map((each) => {
      return { ...each, centres: each.centres.slice(), covariance: each.covariance.slice() };
    });
    const [now, drawn, filled] = [[...from], all.map(() => null), all.map(() => null)];
    for (const at of lacking.flatMap(latentsOf)) drawn[at] = new Float64Array(fills.length);
    for (const at of lacking) filled[at] = new Float64Array(fills.length);
    const noise = new Float64Array(size);
    const live = all.filter((at) => changing[at] || isHidden(at));

    function change(predictor) {
      for (const at of latentsOf(predictor).filter((each) => changing[each])) {
        states.forEach((state, component) => reobserve(state, at, changes[at][component], live));
        if (!isHidden(at)) live.splice(live.indexOf(at), 1);
        now[at] = to[at];
      }
    }

    /** By predictor: the unknown values in each fill, until the next call. */
    function values() {
      const hidden = live.filter((at) => !now[at]);
      const count = hidden.length;
      chosen(states, fills).forEach((state, place) => {
        state.factor ??= cholesky(count, (a, b) => state.covariance[hidden[a] * size + hidden[b]]);
        for (let row = 0; row < count; row++) {
          const at = hidden[row];
          noise[row] = noiseOf(fills[place], at);
          if (drawn[at]) drawn[at][place] = state.centres[at] + inner(state.factor, row * count, noise, 0, row + 1);
        }
      });
      for (const at of lacking) valuesOf(at, drawn, filled[at]);
      return filled;
    }

    return { change, values };
  };
}
