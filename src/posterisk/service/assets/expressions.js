// The value of an expression's tree, as in posterisk.cohort.expressions. Text and dates are numbers.

const fold = (step) => (operands) => operands.reduce((a, b) => step(a, b));
const truthOf = (test) => (test === 0 || test === 1 ? test : NaN);
const daysBetween = ([start, end]) => (end < start ? NaN : end - start);

function comparing(...signs) {
  return ([left, right], { tied }) => {
    const isTied = Math.abs(left - right) <= tied * Math.max(Math.abs(left), Math.abs(right));
    return Number(signs.includes(isTied ? 0 : Math.sign(left - right)));
  };
}

/** These are blank if any operand is. */
const FUNCTIONS = {
  or: (tests) => fold(Math.max)(tests.map(truthOf)),
  and: (tests) => fold(Math.min)(tests.map(truthOf)),
  not: ([test]) => 1 - truthOf(test),
  "=": comparing(0),
  "!=": comparing(-1, 1),
  "<": comparing(-1),
  "<=": comparing(-1, 0),
  ">": comparing(1),
  ">=": comparing(0, 1),
  "+": fold((a, b) => a + b),
  "-": ([a]) => -a,
  "*": fold((a, b) => a * b),
  "/": ([a, b]) => a / b,
  "^": ([a, b]) => a ** b,
  log: ([a]) => Math.log(a),
  exp: ([a]) => Math.exp(a),
  sqrt: ([a]) => Math.sqrt(a),
  abs: ([a]) => Math.abs(a),
  min: fold(Math.min),
  max: fold(Math.max),
  days: daysBetween,
  years: (dates, { daysInAYear }) => daysBetween(dates) / daysInAYear,
};

const isBlankResult = ({ value, fault }) => Number.isNaN(value) && !fault;

/** These take one of their operands. */
const SELECTING = {
  if: ([test, yes, no]) => (Number.isNaN(test.value) ? test : [no, yes][test.value]),
  coalesce: (operands) => operands.find((each) => !isBlankResult(each)) ?? operands[0],
};

/** A node's `value`, which is NaN when it has none, and its `fault` if that is not for a blank. */
function resultOf(node, values, constants) {
  if ("constant" in node) return { value: node.constant ?? NaN };
  if (!node.call) return { value: node.codes ? (node.codes[values[node.place]] ?? NaN) : values[node.place] };
  const operands = node.operands.map((operand) => resultOf(operand, values, constants));
  const impossible = { value: NaN, fault: node.fault };
  if (node.call in SELECTING) return SELECTING[node.call](operands) ?? impossible;
  const lacking = operands.find(isBlankResult) ?? operands.find(({ fault }) => fault);
  if (lacking) return lacking;
  const value = FUNCTIONS[node.call](operands.map((each) => each.value), constants);
  return Number.isFinite(value) ? { value } : impossible;
}

/** The places of the empty fields for want of which a node has no value. */
function blanksIn(node, values, constants) {
  if (!isBlankResult(resultOf(node, values, constants))) return [];
  if (!node.call) return "place" in node ? [node.place] : [];
  const [test, yes, no] = node.operands;
  const taken = node.call === "if" ? [[no, yes][resultOf(test, values, constants).value] ?? test] : node.operands;
  return taken.flatMap((operand) => blanksIn(operand, values, constants));
}

/** A predictor's coded value, from the fields' values. Text has the `levels` of its labels. */
function predictorFrom({ tree, levels }, values, constants) {
  const { value, fault } = resultOf(tree, values, constants);
  return { value: levels ? (levels[value] ?? NaN) : value, fault };
}
