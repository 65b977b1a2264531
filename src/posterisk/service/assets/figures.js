// The three figures. Every name goes in as a text node, never as markup.

const STEPS_SHOWN = 8;

const element = (id) => document.getElementById(id);
const say = (id, text) => (element(id).textContent = text);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

function svgMaker(root) {
  return (tag, attributes, ...children) =>
    build(document.createElementNS(root.namespaceURI, tag), attributes, children);
}

/** 100 figures. Each of the `bands` is a kind, and the count up to which the figures are of it. */
function drawFigures(root, bands) {
  const svg = svgMaker(root);
  const body = "m4 5.6a3.2 3.2 0 1 1 6.4 0a3.2 3.2 0 1 1-6.4 0m-2.4 18.4v-8.6a5.6 5.6 0 0 1 11.2 0v8.6z";
  const people = range(100).map((place) => {
    const [kind] = bands.find(([, until]) => place < until) ?? ["spared"];
    const at = `M${0.8 + 16 * (place % 20)} ${5 + 28 * Math.floor(place / 20)}`;
    return svg("path", { class: kind, d: at + body });
  });
  root.replaceChildren(...people);
}

/** After those with the outcome come any with the competing event, or else the upper limit. */
function drawPeople(root, { risk, high, competing }) {
  const likely = Math.round(100 * risk);
  const second = competing ? ["competing", likely + Math.round(100 * competing.risk)] : ["possible", Math.round(100 * (high ?? risk))];
  drawFigures(root, [["likely", likely], second]);
}

function tickStep(span) {
  const power = 10 ** Math.floor(Math.log10(span / 5));
  return [1, 2, 5, 10].map((m) => m * power).find((step) => span / step <= 5 + 1e-9);
}

const tickText = (risk) => `${+(100 * risk).toPrecision(3)}%`;

function drawPosterior(root, model, { draws }) {
  const svg = svgMaker(root);
  const [left, width, floor, height] = [12, 288, 126, 100];
  const reach = Math.min(1, Math.max(model.decides ? 1.2 * model.threshold : 0, ...draws));
  const step = tickStep(reach);
  const ticks = Math.ceil(reach / step - 1e-9);
  const top = ticks * step;
  const x = (risk) => left + (width * clamp(risk, 0, top)) / top;

  // The threshold is an edge, so that no bar holds draws from both sides of it.
  const bin = top / 40;
  const counts = new Map();
  for (const risk of draws) {
    const place = Math.floor((Math.min(risk, top - 1e-12) - model.threshold) / bin);
    counts.set(place, (counts.get(place) ?? 0) + 1);
  }
  const tallest = Math.max(...counts.values());
  const bars = [...counts].map(([place, count]) => {
    const [from, to] = [place, place + 1].map((edge) => x(model.threshold + edge * bin));
    const tall = Math.max(1, (height * count) / tallest);
    const box = { x: from, y: floor - tall, width: Math.max(to - from - 0.8, 1.5), height: tall };
    return svg("rect", { class: !model.decides ? "total" : place < 0 ? "lower" : "higher", ...box });
  });
  const labels = range(ticks + 1).flatMap((tick) => [
    svg("path", { class: "axis", d: `M${x(tick * step)} ${floor}v4` }),
    svg("text", { x: x(tick * step), y: floor + 18 }, tickText(tick * step)),
  ]);
  const line = x(model.threshold);
  const marks = [
    svg("path", { class: "threshold", d: `M${line} 19V${floor}` }),
    svg("text", { x: clamp(line, 55, 265), y: 13 }, `${capitalised(lineName(model))} ${model.thresholdPercent}%`),
  ];
  root.replaceChildren(
    ...bars,
    svg("path", { class: "axis", d: `M${left} ${floor}h${width}` }),
    ...labels,
    ...(model.decides ? marks : []),
  );
}

/** An unknown value moves no risk, and nor does a trial's arm, which is always the control. */
const isReason = ({ arms }, { unknown }, predictor) => !unknown[predictor] && predictor !== arms?.position;

/** The rows of the waterfall, each running `from` one risk `to` another. */
function waterfallRows(model, result, { baseline, reasons }, showAll) {
  const known = reasons.filter(({ predictor }) => isReason(model, result.patient, predictor));
  const ranked = known.sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const rest = showAll || ranked.length <= STEPS_SHOWN + 1 ? [] : ranked.splice(STEPS_SHOWN);
  const steps = ranked.map((reason) => {
    const predictor = model.predictors[reason.predictor];
    const value = result.patient.values[reason.predictor];
    const detail = Number.isNaN(value) ? blankText(model) : `=\u00a0${valueText(model, reason.predictor, value)}`;
    return { ...reason, label: labelOf(predictor), detail: detail + (predictor.is_treatment ? " (not its effect)" : "") };
  });
  if (rest.length) {
    steps.push({ label: `${rest.length} others`, value: sum(rest.map((r) => r.value)), low: null });
  }
  let level = baseline;
  const middle = steps.map(({ label, detail, value, low, high }) => {
    const from = level;
    level += value;
    return {
      label, detail, from, to: level,
      kind: value < 0 ? "lower" : "higher",
      whisker: low === null ? null : [from + low, from + high],
      amount: points(value),
      limits: low === null ? "" : `${points(low)} to ${points(high)}`,
    };
  });
  const total = (label, to) => ({ label, from: 0, to, kind: "total", amount: `${percentOfRisk(to)}%` });
  const patient = total("This patient", result.risk);
  if (result.low !== null) {
    patient.whisker = [result.low, result.high];
    patient.limits = intervalText(result);
  }
  return [total("Baseline", baseline), ...middle, patient];
}

function drawWaterfall(root, rows) {
  const ends = rows.flatMap((row) => [row.from, row.to, ...(row.whisker ?? [])]);
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  const span = (kind, a, b) => {
    const mark = html("span", { class: kind });
    mark.style.left = `${(100 * (Math.min(a, b) - least)) / (most - least)}%`;
    mark.style.width = `${(100 * Math.abs(a - b)) / (most - least)}%`;
    return mark;
  };
  const items = rows.map(({ label, detail, from, to, kind, whisker, amount, limits }) => {
    const marks = [span(`bar ${kind}`, from, to), ...(whisker ? [span("whisker", ...whisker)] : [])];
    return html(
      "li",
      { class: kind === "total" ? "end" : "" },
      html("span", { class: "name" }, label, " ", html("span", { class: "muted" }, detail ?? "")),
      html("span", { class: "track", "aria-hidden": "true" }, ...marks),
      html("span", { class: "amount" }, amount, " ", html("small", {}, limits ? `(${limits})` : "")),
    );
  });
  root.replaceChildren(...items);
}
