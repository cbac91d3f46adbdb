// Keys and clicks: editing labels and moving between texts.

const POLL_MILLISECONDS = 1500;
const TRAIL_LENGTH = 200;

/** This browser's id, so that the server shows it the same text after a reload. */
const browser = storage.read("browser") ?? Math.random().toString(36).slice(2);
storage.write("browser", browser);

/** The texts that were confirmed or skipped here, oldest first. */
const trail = () => storage.read(`${status.id}:trail`) ?? [];

function placeBefore() {
  const here = trail().indexOf(task?.id);
  return here < 0 ? trail().at(-1) : trail()[here - 1];
}

/** The last confirmation or skip: its `task`, and a `takeBack` function to undo it. */
let lastStep = null;

const draftKey = ({ id }) => `${status.id}:draft:${id}`;

/** Show a text from the server, restoring any edits from before a reload. */
function show(sent) {
  const draft = sent && storage.read(draftKey(sent));
  const spans = draft && draft.revision === sent.revision ? draft.spans : sent?.entities;
  task = sent && { ...sent, passage: new Passage(sent.text), spans, earlier: [] };
  byId("sheet").scrollTop = 0;
  remember();
  drawTask();
}

const showNext = async () => show((await call("next", { browser })).task);

/** Record the open text in the tab's history, which survives a reload. */
function remember() {
  const { id, drawn, revision } = task ?? {};
  history.replaceState({ folder: status.id, id, drawn, revision }, "");
}

/** Reopen this tab's text, unless it has been confirmed since. */
async function resume() {
  const { folder, id, drawn, revision } = history.state ?? {};
  await showNext();
  if (folder !== status.id || !id || id === task?.id) return;
  const { task: kept } = await call("open", { id });
  if (kept.revision === revision) show({ ...kept, drawn });
}

function setSpans(spans) {
  task.spans = spans.map(bare).sort(inTextOrder);
  task.offer = null;
  storage.write(draftKey(task), { revision: task.revision, spans: task.spans });
}

function change(spans) {
  task.earlier.push(task.spans);
  setSpans(spans);
}

/** Whether a new label replaces a span: if they overlap, unless labels may nest. */
const displaces = (added, span) => (status.nested ? sameSpan(added, span) : overlap(added, span));

function otherPlaces(span) {
  const { passage, spans } = task;
  const [string, length] = [passage.slice(span), span.end - span.start];
  const units = unitsOf(passage);
  const [starts, ends] = ["start", "end"].map((edge) => new Set(units.map((unit) => unit[edge])));
  const found = [];
  for (const start of starts) {
    const place = { start, end: start + length, label: span.label };
    const isFree = () => ![...spans, ...found].some((other) => displaces(place, other));
    if (ends.has(place.end) && passage.slice(place) === string && isFree()) found.push(place);
  }
  return found;
}

async function offerOthers(span) {
  const offer = (task.offer = { string: task.passage.slice(span), here: otherPlaces(span) });
  if (offer.string.length > 200) return;
  offer.elsewhere = (await call("search", { query: offer.string })).total - 1;
  drawOffers();
}

const editor = new SpanEditor({
  edit(_, before, after) {
    if (isBusy) return;
    const kept = task.spans.filter((span) => span !== before && !(after && displaces(after, span)));
    change(after ? [...kept, after] : kept);
    if (after) offerOthers(after);
    say("");
    drawTask();
  },
});

function goToLabel(by) {
  const { range, span } = editor.aim ?? {};
  const isBeyond = (other) => !range || by * (span ? task.spans.indexOf(other) - task.spans.indexOf(span) : other.start - range.start) > 0;
  const spans = by > 0 ? task.spans : task.spans.toReversed();
  if (spans.length) editor.moveTo(task, spans.find(isBeyond) ?? spans[0]);
}

async function moveOn(takeBack) {
  storage.write(draftKey(task), null);
  if (!trail().includes(task.id)) storage.write(`${status.id}:trail`, [...trail(), task.id].slice(-TRAIL_LENGTH));
  lastStep = takeBack && { task, takeBack };
  await showNext();
}

/** Show the saved labels, and return whether the user chooses to replace them. */
async function overrules() {
  const { task: theirs } = await call("open", { id: task.id });
  const [who, text] = byId("conflict").querySelectorAll("p");
  who.textContent = about(theirs);
  text.replaceChildren(...marked(task.passage, theirs.entities));
  const answer = await answerTo(byId("conflict"));
  if (answer === "theirs") await moveOn(null);
  if (answer === "mine") Object.assign(task, { revision: theirs.revision, entities: theirs.entities, annotator: theirs.annotator });
  return answer === "mine";
}

async function confirm() {
  const { id, drawn, spans, entities, annotator, revision: before } = task;
  let revision;
  try {
    ({ revision } = await call("confirm", { id, drawn, annotator: byId("annotator").value, entities: spans, revision: before }));
  } catch (error) {
    if (error.code !== 409) throw error;
    return (await overrules()) && confirm();
  }
  await moveOn(() => (before ? call("confirm", { id, drawn, annotator, entities, revision }) : call("withdraw", { id, revision })));
}

async function skip() {
  const { id } = task;
  await call("skip", { id });
  await moveOn(() => call("unskip", { id }));
}

async function undo() {
  if (task?.earlier.length) setSpans(task.earlier.pop());
  else if (lastStep) {
    const step = lastStep;
    lastStep = null;
    await step.takeBack();
    task = step.task;
    if (task.again) await call("again", { id: task.id });
    setSpans(task.spans);
    remember();
    say(t("Undone. Confirm the text again to save it."));
  }
  drawTask();
}

async function open(id) {
  byId("finder").close();
  if (id && id !== task?.id) show((await call("open", { id })).task);
}

async function search(query) {
  const field = byId("finder").querySelector("input");
  if (query !== undefined) field.value = query;
  if (!byId("finder").open) byId("finder").showModal();
  const asked = field.value;
  const found = await call("search", { query: asked });
  if (asked === field.value) drawHits(found, asked);
}

function askForType() {
  const form = byId("new-type").querySelector("form");
  const n = status.checked + status.test;
  form.reset();
  form.again.parentNode.hidden = !n;
  form.again.nextElementSibling.textContent = t(
    "Recheck {n} earlier text for this type|Recheck {n} earlier texts for this type",
    { n },
  );
  byId("new-type").showModal();
}

const edited = (spansFor) => () => {
  const spans = spansFor();
  if (spans) change(spans);
  drawTask();
};

/** The actions that need an open text. */
const taskActions = {
  confirm,
  skip,
  clear: edited(() => task.spans.length && []),
  markOthers: edited(() => task.offer?.here.length && [...task.spans, ...task.offer.here]),
  findOthers: () => task.offer && search(task.offer.string),
  nextLabel: () => goToLabel(1),
  previousLabel: () => goToLabel(-1),
  first: () => editor.step(task, 1),
  last: () => editor.step(task, -1),
};

const actions = {
  undo,
  open,
  back: () => open(placeBefore()),
  search: () => search(""),
  addType: askForType,
  async removeType(name) {
    await call("untype", { name });
    if (task) setSpans(task.spans.filter((span) => span.label !== name));
    drawTask();
  },
  close: () => document.querySelector("dialog[open]").close(),
  async unskip() {
    await call("unskip");
    await showNext();
  },
};

const KEYS = {
  enter: "confirm",
  s: "skip",
  u: "undo",
  "control+z": "undo",
  b: "back",
  c: "clear",
  o: "markOthers",
  f: "findOthers",
  t: "addType",
  "/": "search",
  arrowdown: "nextLabel",
  arrowup: "previousLabel",
  arrowright: "first",
  arrowleft: "last",
};

/** True while a request is pending, when other actions are ignored. */
let isBusy = false;

async function perform(action) {
  if (isBusy) return;
  say("");
  try {
    const pending = action();
    isBusy = pending instanceof Promise;
    await pending;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    say(t("The server refused: {detail}", { detail: error.message }));
  } finally {
    isBusy = false;
  }
}

const act = (name, value) => perform(() => (actions[name] ?? (task && taskActions[name]))?.(value));

document.addEventListener("keydown", (event) => {
  const [key, { target }] = [keyOf(event), event];
  if (isComposing(event) || !status) return;
  if (byId("finder").open && /^arrow(up|down)$/.test(key)) {
    const stops = [...byId("finder").querySelectorAll("input, button")];
    stops[stops.indexOf(target) + (key === "arrowup" ? -1 : 1)]?.focus();
    return event.preventDefault();
  }
  if (document.querySelector("dialog[open]")) return;
  if (isTyping(event)) return (key === "enter" || key === "escape") && target.blur();
  if (target.matches("button") && key === "enter") return; // It was reached with Tab.
  if (editor.press(key)) return event.preventDefault();
  if (!Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  // Ignore key repeat, which would confirm unseen texts.
  if (!event.repeat || key.startsWith("arrow")) act(KEYS[key]);
});

document.addEventListener("click", ({ target, detail }) => {
  const control = target.closest("button");
  const name = control?.dataset.action;
  if (detail) control?.blur(); // Return the keyboard focus to the text.
  if (name === "mark") {
    if (editor.aim) editor.mark([...hues.keys()][control.value]);
    else say(t("Select some text first."));
  } else if (name && !(detail > 1 && (name === "confirm" || name === "skip"))) act(name, control.value);
});

byId("types").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
for (const dialog of document.querySelectorAll("dialog"))
  dialog.addEventListener("close", () => document.activeElement.blur());

onTyped(byId("finder").querySelector("input"), () => search());
byId("finder").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("hits").firstChild?.click();
});

byId("new-type").addEventListener("submit", (event) => {
  event.preventDefault();
  const { label, description, again } = event.target.elements;
  byId("new-type").close();
  perform(() => call("types", { name: label.value, description: description.value, again: again.checked }));
});

byId("annotator").value = storage.read("annotator") ?? "";
onTyped(byId("annotator"), () => storage.write("annotator", byId("annotator").value));

addEventListener("translated", () => {
  if (!status) return;
  drawStatus();
  drawTask();
});

await perform(resume);
if (status && !status.types.length) askForType();
for (;;) {
  await pause(POLL_MILLISECONDS);
  // Another annotator may have released a text.
  if (!task && !isBusy) await perform(showNext);
  else await call("status").catch((error) => say(error.message));
}
