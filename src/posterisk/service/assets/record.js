// The result as a record, to print or to copy. It repeats what the page shows.

const textOf = (id) => element(id)?.textContent.replace(/[ \n]+/g, " ").trim() ?? "";

function entryText(model, field, { value, notMeasured }) {
  if (Number.isNaN(value)) return notMeasured || !model.joint ? blankText(model) : "unknown";
  if (field.is_date) return dateText(value);
  const option = field.options.find(([code]) => code === value);
  if (option) return option[1];
  return Object.hasOwn(field.names, value) ? field.names[value] : [value, field.unit].filter((part) => part !== null).join(" ");
}

/** Fills the parts that only a record has. */
function stampRecord(model, { readings }) {
  const now = new Date();
  const local = new Date(now - 60000 * now.getTimezoneOffset());
  say("date", local.toISOString().slice(0, 16).replace("T", " "));
  const items = (readings ?? []).flatMap((reading, place) => {
    const field = model.fields[place];
    if (!field.predictors.length && !hasValue(reading)) return [];
    const source = reading.from ? ` (from ${reading.from})` : "";
    return html("li", {}, `${field.label}: `, html("b", {}, entryText(model, field, reading)), source);
  });
  element("values").replaceChildren(...items);
}

function recordText() {
  const lines = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const facts = [...document.querySelectorAll("#about dt")].map((term) => {
    return `${term.textContent}: ${term.nextElementSibling.textContent}`;
  });
  const visits = [...document.querySelectorAll("#across-visits:not([hidden]) tbody tr")].map((row) => {
    const [name, ...cells] = [...row.cells].map((cell) => cell.textContent.trim());
    return `${name}: ${cells.filter(Boolean).join(", ")}`;
  });
  const paragraphs = [
    [
      ...["title", "outcome", "simulated", "example-mark", "visit-mark"].map(textOf),
      `${textOf("risk-heading")}: ${textOf("risk")}. ${textOf("interval")} ${textOf("unknown")}`.trim(),
      `Decision: ${textOf("decision") || "None"}. ${textOf("decision-text")}`,
      textOf("competing-risk"),
      ...lines("#benefits li"),
      textOf("benefit-limits"),
      ...["conclusion", "limits", "measure-next", "other-horizon", "empty-fields", "carried"].map(textOf),
      ...lines("#flags li"),
      ...["reasons", "not-causal"].map(textOf),
    ],
    lines("#values li"),
    ...(visits.length ? [[`${textOf("series-heading")}:`, ...visits]] : []),
    [`Date: ${textOf("date")}`, "Reference: "],
    [...facts, textOf("caution")],
  ];
  return paragraphs.map((each) => each.filter(Boolean).join("\n")).join("\n\n");
}

/** The button says how it went, for a moment. */
async function copy(button, text) {
  try {
    await navigator.clipboard.writeText(text);
    button.dataset.done = "done";
  } catch {
    button.dataset.done = "the browser forbids it";
  }
  setTimeout(() => delete button.dataset.done, 2000);
}
