// The server renders every page. This saves each change, and brings the page up to date in place.

const STOPPED = "The app has stopped. Start it again, and use the page that it opens. All that was saved is kept.";
const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
let saving = Promise.resolve();
let fetching = new AbortController();
let typing = null; // a control with text that has not been saved
let pause; // the timer that waits for a pause in the typing
// A reload is answered before the old page can save its last change, so the new page sends it again.
const HELD = `unsaved ${main.dataset.save}`;
const unsaved = new Map(JSON.parse(sessionStorage.getItem(HELD) ?? "[]").map((change) => [Symbol(), change]));

function hold() {
  if (unsaved.size) sessionStorage.setItem(HELD, JSON.stringify([...unsaved.values()]));
  else sessionStorage.removeItem(HELD);
}

function say(message) {
  if (trouble.textContent !== message) trouble.textContent = message; // or it is read out again
  trouble.hidden = !message;
}

// Change only what differs, so that the focus, open sections and half-typed text all stay.
function update(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.hasAttribute("data-kept")) return;
  if (fresh.hasAttribute("data-pending")) return old.setAttribute("data-pending", "");
  const held = [fresh.value, fresh.checked];
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !(name === "value" && old === typing)) old.setAttribute(name, value);
  }
  updateChildren(old, fresh);
  if (old.matches("select, textarea, input:not([type=file])") && old !== typing) {
    if (old.value !== held[0]) old.value = held[0];
    if (old.matches("input")) old.checked = held[1];
  }
}

function updateChildren(old, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const rest = [...old.childNodes];
  for (const node of [...fresh.childNodes]) {
    const fits = (other) => other.nodeName === node.nodeName && other.id === node.id;
    const place = node.id ? rest.findIndex(fits) : rest.length && fits(rest[0]) ? 0 : -1;
    if (place < 0) {
      old.insertBefore(node, rest[0] ?? null);
    } else {
      for (const passed of rest.splice(0, place)) passed.remove();
      update(rest.shift(), node);
    }
  }
  for (const node of rest) node.remove();
}

// A button that goes, or comes to stand for another repair, passes the focus to what holds it.
function keepingFocus(change) {
  const focused = document.activeElement;
  const offered = focused.matches(".offer") && focused.value;
  const near = [focused.closest(".match")?.querySelector("select"), focused.closest("details")?.querySelector("summary"), document.getElementById("checks-heading")];
  change();
  if (focused.isConnected && !(offered && offered !== focused.value)) return;
  [...near, main.querySelector("a")].find((each) => each?.isConnected)?.focus({ preventScroll: true });
}

async function refresh(wait = false) {
  fetching.abort();
  const { signal } = (fetching = new AbortController());
  const address = new URL(location);
  if (wait) address.searchParams.set("wait", "1");
  try {
    const reply = await fetch(address, { signal });
    const text = await reply.text();
    if (reply.redirected) return location.replace(reply.url);
    if (!reply.ok) return say(text);
    const page = new DOMParser().parseFromString(text, "text/html");
    const fresh = page.querySelector("main");
    // Results are a new page, which a screen reader then announces.
    if (main.dataset.poll === "run" && !fresh.dataset.poll) return location.reload();
    keepingFocus(() => update(main, fresh));
    document.title = page.title;
    say("");
  } catch {
    if (signal.aborted) return;
    say(STOPPED);
    wait = true;
  }
  if (!wait && "unfinished" in main.dataset) await refresh(true);
  else if ("poll" in main.dataset) setTimeout(refresh, 1000);
}

function valuesOf(name) {
  const controls = main.querySelectorAll(`[name="${CSS.escape(name)}"]`);
  return [...controls].filter((each) => each.checked || !["checkbox", "radio"].includes(each.type)).map((each) => each.value);
}

function save(field, values) {
  fetching.abort();
  main.dataset.unfinished = "";
  unsaved.set(Symbol(), { field, values });
  hold();
  send();
}

// Changes are sent in order. One that finds no app or no room is kept, and sent with the next.
function send() {
  saving = saving.then(async () => {
    for (const [key, change] of unsaved) {
      const body = JSON.stringify(change);
      const request = { method: "POST", body, headers: { "Content-Type": "application/json" }, keepalive: body.length < 10_000 };
      const reply = await fetch(main.dataset.save, request).catch(() => null);
      if (!reply || reply.status === 507) return say(reply ? await reply.text() : STOPPED);
      unsaved.delete(key);
      hold();
      if (!reply.ok) say(await reply.text());
      else if (!unsaved.size) refresh();
    }
  });
  return saving;
}

function commit(control) {
  clearTimeout(pause);
  if (control === typing) typing = null;
  if ("save" in main.dataset) save(control.name, valuesOf(control.name));
  else if ("ask" in main.dataset) ask(control);
}

// The page keeps its answers in its address.
function ask(control) {
  const address = new URL(location);
  address.searchParams.set(control.name, valuesOf(control.name)[0]);
  history.replaceState(null, "", address);
  main.dataset.unfinished = "";
  refresh();
}

function upload(input, file) {
  const said = input.closest(".upload").querySelector("p");
  const tell = (text, kind = "") => Object.assign(said, { textContent: text, className: kind });
  input.value = "";
  if (file.size > Number(document.body.dataset.mostBytes)) return tell(document.body.dataset.tooLarge, "mistake");
  // Only XMLHttpRequest reports an upload's progress.
  const request = new XMLHttpRequest();
  request.open("PUT", `${input.dataset.upload}&${new URLSearchParams({ file: file.name })}`);
  request.upload.onprogress = ({ loaded, total }) => tell(loaded < total ? `Copying ${file.name}: ${Math.floor((100 * loaded) / total)}%` : `Reading ${file.name}…`);
  request.onerror = () => tell(`${file.name} could not be copied. Check that it is a file, and that the app is running.`, "mistake");
  request.onload = () => {
    if (request.status !== 200) return tell(request.responseText, "mistake");
    const next = new URL(JSON.parse(request.responseText).next, location);
    if (next.pathname === location.pathname) location.reload();
    else location.assign(next);
  };
  request.send(file);
}

// Take the user to a field that a message names, wherever it is folded away.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let part = target; part; part = part.parentElement) if (part.matches("details")) part.open = true;
  const controls = "select, textarea, input:not([type=hidden], :disabled)";
  const control = target.matches(controls) ? target : target.querySelector(controls);
  target.scrollIntoView({ block: "center" });
  control?.focus({ preventScroll: true });
}

main.addEventListener("input", ({ target }) => {
  if (!["text", "textarea"].includes(target.type)) return;
  typing = target;
  clearTimeout(pause);
  // A number that is worked out from the answers follows the typing. Checks wait for the field's end.
  if ("ask" in main.dataset) pause = setTimeout(ask, 300, target);
  else if (target.name.startsWith("equation:value:")) pause = setTimeout(() => save(target.name, [target.value]), 300);
});

main.addEventListener("change", ({ target }) => {
  if (target.type !== "file") commit(target);
  else if (target.files.length) upload(target, target.files[0]);
});

main.addEventListener("focusout", ({ target }) => {
  if (target === typing && document.hasFocus()) typing = null;
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button[type=button]");
  const link = event.target.closest("a");
  if (event.detail > 1 && event.target.closest("a, button, .upload label")) {
    event.preventDefault(); // a double click's second half would act twice, or on whatever came next
  } else if (button?.dataset.tick) {
    for (const box of main.querySelectorAll("[name=predictor]:enabled")) {
      box.checked = button.dataset.tick === "all" && (box.checked || !("byHand" in box.dataset));
    }
    save("predictor", valuesOf("predictor"));
  } else if (button?.dataset.accept) {
    save(button.dataset.accept, valuesOf(button.dataset.accept));
  } else if (button) {
    save(button.name, [button.value]);
  } else if (link?.getAttribute("href").startsWith("#")) {
    event.preventDefault();
    history.replaceState(null, "", link.href);
    reveal();
  } else if (link && unsaved.size) {
    event.preventDefault();
    await send();
    if (!unsaved.size) location.assign(link.href);
  }
});

main.addEventListener("submit", async (event) => {
  if (!unsaved.size) return;
  event.preventDefault();
  await send();
  if (!unsaved.size) event.target.requestSubmit(event.submitter);
});

document.addEventListener("visibilitychange", () => typing && commit(typing));
addEventListener("pageshow", ({ persisted }) => persisted && refresh());
// Another tab may have changed the draft, or started it.
addEventListener("focus", () => "save" in main.dataset && (unsaved.size ? send() : refresh()));

// A file that is dropped goes to the page's main file button, and never replaces the page.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  const input = event.target.closest(".upload")?.querySelector("input") ?? document.querySelector("#file input");
  if (input) upload(input, file);
});

reveal();
if (unsaved.size) {
  main.dataset.unfinished = "";
  send();
} else if ("unfinished" in main.dataset) refresh(true).then(() => document.activeElement === document.body && reveal());
else if ("poll" in main.dataset) setTimeout(refresh, 1000);
