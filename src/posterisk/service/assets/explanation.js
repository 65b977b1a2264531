// Shapley values over the stored background and orders. It mirrors posterisk.scoring.explaining.explanation.
// An unknown value is filled afresh in every coalition, so it is no player and never a reason.
// These are generators, which yield after each evaluation so that the page stays responsive.

function addScaled(target, draws, risks, weight) {
  for (let place = 0; place < draws.length; place++) target[draws[place]] += weight * risks[place];
}

function addTo(sums, term, sign) {
  for (let at = 0; at < sums.length; at++) sums[at] += sign * term[at];
}

const choose = (n, k) => (k ? (choose(n - 1, k - 1) * n) / k : 1);

function* exactValues(model, patient, background, shapley) {
  const { values, unknown } = patient;
  const players = range(values.length).filter((at) => !unknown[at]);
  const [count, draws] = [players.length, model.drawsFor(patient)];
  const weight = (others) => 1 / (count * choose(count - 1, others) * background.length);
  for (let coalition = 0; coalition < 2 ** count; coalition++) {
    const inside = players.filter((_, place) => (coalition >> place) & 1);
    for (const other of background) {
      const mixed = other.map((x, at) => (inside.includes(at) ? values[at] : x));
      const risks = model.riskDraws({ values: mixed, unknown });
      for (const predictor of players) {
        const signed = inside.includes(predictor) ? weight(inside.length - 1) : -weight(inside.length);
        addScaled(shapley[predictor], draws, risks, signed);
      }
      yield;
    }
  }
  return 0;
}

/** Returns the largest standard error among the predictors. */
function* sampledValues(model, patient, background, shapley) {
  const { values, unknown } = patient;
  const everyDraw = model.drawsFor(patient);
  const [rounds, rows, count] = model.orders.shape;
  const sharedOut = everyDraw.length >= rounds;
  const weight = 1 / (2 * rows * (sharedOut ? 1 : rounds));
  const roundMeans = values.map(() => new Float64Array(rounds));
  const [players, lacking] = [false, true].map((which) => range(count).filter((at) => unknown[at] === which));
  const walksFrom = [];
  for (let round = 0; round < rounds; round++) {
    const fills = everyDraw.filter((draw) => !sharedOut || draw % rounds === round);
    const draws = fills.map((fill) => fill % model.draws);
    const { biases, addTerm, outputsOf } = model.paired(draws);
    const [atFirst, known, sums] = range(3).map(() => biases.slice());
    const [own, others] = range(2).map(() => values.map(() => new Float64Array(biases.length)));
    const same = new Float64Array(draws.length);
    for (const at of players) addTerm(own[at], at, same.fill(values[at]));

    function risksAt(walk) {
      sums.set(known);
      const drawn = walk?.values();
      for (const at of lacking) addTerm(sums, at, drawn[at]);
      return model.head.risk(outputsOf(sums), draws, model.horizon);
    }

    for (const [row, other] of background.entries()) {
      if (lacking.length) walksFrom[row] ??= makeWalks(model.copula, { values: other, unknown }, patient);
      const start = (round * rows + row) * count;
      const forwards = [...model.orders.values.subarray(start, start + count)].filter(
        (at) => !Object.is(other[at], values[at]),
      );
      atFirst.set(biases);
      for (const at of players) {
        addTerm(others[at].fill(0), at, same.fill(other[at]));
        addTo(atFirst, others[at], 1);
      }
      for (const order of [forwards, [...forwards].reverse()]) {
        const walk = walksFrom[row]?.(fills);
        known.set(atFirst);
        let before = risksAt(walk);
        for (const predictor of order) {
          addTo(known, others[predictor], -1);
          addTo(known, own[predictor], 1);
          walk?.change(predictor);
          const after = risksAt(walk);
          let total = 0;
          for (let place = 0; place < fills.length; place++) {
            shapley[predictor][fills[place]] += weight * (after[place] - before[place]);
            total += after[place] - before[place];
          }
          roundMeans[predictor][round] += total / (2 * rows * fills.length);
          before = after;
          yield;
        }
      }
    }
  }
  const variances = roundMeans.map((x) => sum(x.map((m) => (m - mean(x)) ** 2)) / (rounds - 1));
  return Math.sqrt(Math.max(...variances) / rounds);
}

function* explain(model, patient) {
  const { unknown } = patient;
  const background = model.background.map((row) => coded(row).map((x, at) => (unknown[at] ? NaN : x)));
  const shapley = unknown.map(() => new Float64Array(model.drawsFor(patient).length));
  const method = model.orders ? sampledValues : exactValues;
  const error = yield* method(model, patient, background, shapley);
  let baseline = 0;
  for (const values of background) {
    baseline += mean(model.riskDraws({ values, unknown })) / background.length;
    yield;
  }
  const reasons = shapley.map((draws, predictor) => {
    const [low, high] = limits(model, draws);
    return { predictor, value: mean(draws), low, high };
  });
  return { baseline, reasons, error };
}
