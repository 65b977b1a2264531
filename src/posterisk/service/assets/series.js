// A patient's risk at each visit, as a figure and as a table. Only a model of visits has them.

let assessed = new Map(); // typing in one visit leaves most of the others as they were

/** Each visit with its `result`. It yields after each, so that the page stays responsive. */
function* assessVisits(model, visits) {
  const [kept, series] = [new Map(), []];
  for (const visit of visits) {
    const patient = patientOf(model, visit.readings);
    const key = JSON.stringify([model.horizon, patient]);
    if (!assessed.has(key)) {
      assessed.set(key, assess(model, patient));
      yield;
    }
    kept.set(key, assessed.get(key));
    series.push({ ...visit, result: kept.get(key) });
  }
  assessed = kept;
  return series;
}

/** The first and the last visit are labelled, and then any other for which there is room. */
function visitTicks(svg, series, x) {
  const taken = [];
  return [series.at(-1), ...series.slice(0, -1)].flatMap(({ time, tick }) => {
    const mark = svg("path", { class: "axis", d: `M${x(time)} ${PLOT.floor}v4` });
    const half = 3.8 * tick.length + 3;
    const middle = clamp(x(time), half, 320 - half);
    if (taken.some(([at, reach]) => Math.abs(at - middle) < reach + half)) return [mark];
    taken.push([middle, half]);
    return [mark, svg("text", { x: middle, y: PLOT.floor + 18 }, tick)];
  });
}

function drawSeries(root, model, series, chosen) {
  const svg = svgMaker(root);
  const { left, width, floor } = PLOT;
  const [first, last] = [series[0].time, series.at(-1).time];
  const risks = series.flatMap(({ result: { risk, high } }) => [risk, high]);
  const { y, grid } = riskAxis(svg, Math.min(1, Math.max(1.1 * model.threshold, ...risks)));
  const x = (time) => left + 8 + ((width - 16) * (time - first)) / (last - first);
  const trace = (part) => series.map(({ time, result }) => `${x(time)} ${y(result[part])}`);
  const band = model.whyNoLimits ? [] : [...trace("high"), ...trace("low").reverse()];
  const dot = ({ at, time, result }) => {
    const size = at === chosen ? { class: "chosen", r: 5.5 } : { r: 3.5 };
    return svg("circle", { cx: x(time), cy: y(result.risk), "data-visit": at, ...size });
  };
  const { time, result } = series.find(({ at }) => at === chosen);
  const label = { class: "value", x: clamp(x(time) + 14, left + 42, left + width + 10), y: y(result.risk) - 10 };
  root.replaceChildren(
    ...grid,
    ...visitTicks(svg, series, x),
    svg("text", { x: left + width / 2, y: floor + 36 }, "Time of the visit"),
    ...(band.length ? [svg("path", { class: "band", d: `M${band.join("L")}z` })] : []),
    svg("path", { class: "threshold", d: `M${left} ${y(model.threshold)}h${width}` }),
    svg("path", { class: "curve", d: `M${trace("risk").join("L")}` }),
    ...series.map(dot),
    svg("text", label, `${percentBeside(model, result)}%`),
  );
}

function drawSeriesTable(root, model, series, chosen) {
  const rows = series.map(({ at, name, result }) => {
    const interval = intervalText(result);
    return html(
      "tr",
      { "aria-current": at === chosen, "data-visit": at },
      html("th", { scope: "row" }, name),
      html("td", {}, `${percentBeside(model, result)}% `, html("small", {}, interval && `(${interval})`)),
      html("td", { "data-decision": result.decision }, verdictOf(model, result.decision), result.flags.size ? " (flagged)" : ""),
    );
  });
  root.replaceChildren(...rows);
}

function* showSeries(model, current) {
  current.series = yield* assessVisits(model, current.visits);
  drawSeries(element("series"), model, current.series, current.visit.at);
  drawSeriesTable(element("risks-by-visit"), model, current.series, current.visit.at);
  say("series-horizon", horizonOf(model).label);
  element("across-visits").classList.remove("stale");
}
