// A patient's risks over time, as curves and as a table. Only a time to event has them.

const CURVE_STEPS = 48;
const PLOT = { left: 38, width: 266, floor: 166, height: 146 };

/** For the event and then any competing one, a map from each time to its risk and limits. */
function risksOverTime(model, patient) {
  const { hazards: { ends }, timeline, head } = model;
  const even = range(CURVE_STEPS).map((step) => (ends.at(-1) * step) / CURVE_STEPS);
  const wanted = new Set([...even, ...ends, ...timeline.rows.map(({ time }) => time)]);
  const times = [...wanted].sort((a, b) => a - b);
  const outputs = model.outputsOf(patient);
  return range(head.causes).map((cause) => {
    const summaries = head.risksBy(...outputs, times, cause).map((draws, at) => {
      const [low, high] = limits(model, draws);
      return [times[at], { risk: mean(draws), low, high }];
    });
    return new Map(summaries);
  });
}

/** The height `y` of a risk, and the `grid` of an axis that shows risks up to `reach`. */
function riskAxis(svg, reach) {
  const { left, width, floor, height } = PLOT;
  const step = tickStep(reach);
  const ticks = Math.ceil(reach / step - 1e-9);
  const y = (risk) => floor - (height * risk) / (ticks * step);
  const grid = range(ticks + 1).flatMap((tick) => [
    svg("path", { class: tick ? "grid" : "axis", d: `M${left} ${y(tick * step)}h${width}` }),
    svg("text", { class: "before", x: left - 5, y: y(tick * step) + 4 }, tickText(tick * step)),
  ]);
  return { y, grid };
}

/** `reach` is the highest risk that the axis must show, and `said` the risk at the horizon. */
function drawCurve(root, model, curve, reach, said) {
  const svg = svgMaker(root);
  const { left, width, floor } = PLOT;
  const { y, grid } = riskAxis(svg, reach);
  const x = (time) => left + (width * time) / model.hazards.ends.at(-1);
  const trace = (part) => [...curve].map(([time, at]) => `${x(time)} ${y(at[part])}`);
  const times = model.timeline.ticks.flatMap(({ time, label }) => [
    svg("path", { class: "axis", d: `M${x(time)} ${floor}v4` }),
    svg("text", { x: x(time), y: floor + 18 }, label),
  ]);
  const band = model.whyNoLimits ? [] : [...trace("high"), ...trace("low").reverse()];
  const [across, up] = [x(model.horizon), y(curve.get(model.horizon).risk)];
  root.replaceChildren(
    ...grid,
    ...times,
    svg("text", { x: left + width / 2, y: floor + 36 }, model.timeline.axis),
    ...(band.length ? [svg("path", { class: "band", d: `M${band.join("L")}z` })] : []),
    svg("path", { class: "threshold", d: `M${across} ${floor}V${up}` }),
    svg("path", { class: "curve", d: `M${trace("risk").join("L")}` }),
    svg("circle", { cx: across, cy: up, r: 4.5 }),
    // A curve never falls, so there is room above and before any point on it.
    svg("text", { class: "value", x: Math.max(across - 3, left + 52), y: up - 9 }, `${said}%`),
  );
}

/** Both causes are drawn on one scale, so that they can be compared by eye. */
function drawCurves(roots, model, result) {
  const ends = result.curves.map((curve) => curve.get(model.hazards.ends.at(-1)));
  const reach = Math.max(0.01, ...ends.flatMap(({ risk, high }) => [risk, high]));
  result.curves.forEach((curve, cause) => {
    const said = curveText(model, result, cause, model.horizon);
    drawCurve(roots[cause], model, curve, reach, said);
  });
}

function drawCurveTable(root, model, result) {
  const rows = model.timeline.rows.map(({ time, label }) => {
    const cells = result.curves.map((curve, cause) => {
      const interval = intervalText(curve.get(time));
      const risk = `${curveText(model, result, cause, time)}% `;
      return html("td", {}, risk, html("small", {}, interval && `(${interval})`));
    });
    const chosen = { "aria-current": time === model.horizon };
    return html("tr", chosen, html("th", { scope: "row" }, label), ...cells);
  });
  root.replaceChildren(...rows);
}
