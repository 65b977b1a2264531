// Shapley values over the stored background and orders. It mirrors posterisk.scoring.explanation.
// These are generators, which yield after each evaluation so that the page stays responsive.

function addScaled(target, draws, risks, weight) {
  for (let place = 0; place < draws.length; place++) target[draws[place]] += weight * risks[place];
}

const choose = (n, k) => (k ? (choose(n - 1, k - 1) * n) / k : 1);

function* exactValues(model, values, background, shapley) {
  const count = values.length;
  const weight = (others) => 1 / (count * choose(count - 1, others) * background.length);
  for (let coalition = 0; coalition < 2 ** count; coalition++) {
    const inside = values.map((_, predictor) => (coalition >> predictor) & 1);
    const size = sum(inside);
    for (const other of background) {
      const risks = model.riskDraws(other.map((x, at) => (inside[at] ? values[at] : x)));
      inside.forEach((member, predictor) => {
        const signed = member ? weight(size - 1) : -weight(size);
        addScaled(shapley[predictor], model.everyDraw, risks, signed);
      });
      yield;
    }
  }
  return 0;
}

/** Returns the largest standard error among the predictors. */
function* sampledValues(model, values, background, shapley) {
  const [rounds, rows, count] = model.orders.shape;
  const sharedOut = model.draws >= rounds;
  const weight = 1 / (2 * rows * (sharedOut ? 1 : rounds));
  const roundMeans = values.map(() => new Float64Array(rounds));
  for (let round = 0; round < rounds; round++) {
    const draws = model.everyDraw.filter((draw) => !sharedOut || draw % rounds === round);
    for (const [row, other] of background.entries()) {
      const start = (round * rows + row) * count;
      const mixed = [...other];
      let before = model.riskDraws(mixed, draws);
      // The predictors join in order, and then leave in that order.
      for (const [source, sign] of [[values, 1], [other, -1]]) {
        for (const predictor of model.orders.values.subarray(start, start + count)) {
          mixed[predictor] = source[predictor];
          const after = model.riskDraws(mixed, draws);
          const gain = after.map((risk, place) => sign * (risk - before[place]));
          addScaled(shapley[predictor], draws, gain, weight);
          roundMeans[predictor][round] += mean(gain) / (2 * rows);
          before = after;
          yield;
        }
      }
    }
  }
  const variances = roundMeans.map((x) => sum(x.map((m) => (m - mean(x)) ** 2)) / (rounds - 1));
  return Math.sqrt(Math.max(...variances) / rounds);
}

function* explain(model, values) {
  const background = model.background.map(coded);
  const shapley = values.map(() => new Float64Array(model.draws));
  const method = model.orders ? sampledValues : exactValues;
  const error = yield* method(model, values, background, shapley);
  const baseline = mean(background.map((other) => mean(model.riskDraws(other))));
  const reasons = shapley.map((draws, predictor) => {
    const [low, high] = limits(model, draws);
    return { predictor, value: mean(draws), low, high };
  });
  return { baseline, reasons, error };
}
