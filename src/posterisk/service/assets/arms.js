// A patient's risk in each arm of a randomised trial. It mirrors posterisk.scoring.benefit.

/** For each arm, control first: its `risk`, and any `benefit` with its limits, from the same draws. */
function armsOf(model, { patient, draws, risk }) {
  const others = model.arms.codes.slice(1).map((code) => {
    const own = model.riskDraws({ ...patient, arm: code });
    const gains = draws.map((control, at) => control - own[at]);
    const [low, high] = limits(model, gains);
    return { risk: mean(own), benefit: mean(gains), low, high };
  });
  return [{ risk }, ...others];
}

function effectOf({ low, high }) {
  if (low === null) return "unknown";
  return low > 0 ? "benefit" : high < 0 ? "harm" : "unclear";
}

/** Rounded up, as is usual. */
const toTreat = (benefit) => (benefit < 0.001 ? "over 1,000" : Math.ceil(1 / benefit).toLocaleString("en"));

function benefitText(arm) {
  const { risk, benefit, low, high } = arm;
  const size = (change) => (Math.abs(change) < 0.0005 ? "under 0.1" : Math.abs(100 * change).toFixed(1));
  const side = (change) => (change < 0 ? "higher" : "lower");
  const change = `${percentOfRisk(risk)}%, which is ${size(benefit)} percentage points ${side(benefit)}`;
  const effect = effectOf(arm);
  if (effect === "unknown") return `${change}. With no interval, harm cannot be ruled out.`;
  const ends = {
    benefit: `${size(low)} to ${size(high)}`,
    harm: `${size(high)} to ${size(low)}`,
    unclear: `${size(high)} lower to ${size(low)} higher`,
  };
  const meaning = {
    benefit: `Number needed to treat: ${toTreat(benefit)} (${toTreat(high)} to ${toTreat(low)}).`,
    harm: "Harm is likely.",
    unclear: "Harm is plausible, so there is no number needed to treat.",
  };
  return `${change} (95% interval ${ends[effect]}). ${meaning[effect]}`;
}

function showArms(model, result) {
  const [control, ...others] = (result.arms = armsOf(model, result));
  const items = others.map((arm, at) => {
    const name = html("b", {}, `With ${model.arms.names[at + 1]}: `);
    return html("li", { "data-effect": effectOf(arm) }, name, benefitText(arm));
  });
  element("benefits").replaceChildren(...items);
  result.arms.forEach((arm, at) => {
    // A difference that may be in either direction is not drawn as patients helped or harmed.
    const [own, usual] = [arm, control].map(({ risk }) => Math.round(100 * risk));
    const bands = { benefit: [["likely", own], ["helped", usual]], harm: [["likely", usual], ["harmed", own]] };
    drawFigures(element(`arm-${at}`), (at && bands[effectOf(arm)]) || [["likely", own]]);
    const doubt = at && !(effectOf(arm) in bands) ? " The treatment could help or harm." : "";
    say(`arm-text-${at}`, `${capitalised(aboutIn100(arm.risk))} would have the outcome${byHorizon(model)}.${doubt}`);
  });
}
