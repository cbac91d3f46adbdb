// Keys, clicks and filters.

const filters = byId("filters");

function goTo(position, row = null) {
  view.position = Math.max(0, Math.min(position, view.groups.length - 1));
  view.row = row;
  view.page = Math.floor((row ?? 0) / PAGE_SIZE);
}

/** Go to a finding's group. Return false if the filters hide it. */
function goToFinding(finding, alone = false) {
  const position = view.groups.findIndex(([first]) => first.group === finding?.group);
  const row = view.groups[position]?.indexOf(finding);
  if (position >= 0) goTo(position, alone && row >= 0 ? row : null);
  return position >= 0;
}

/** The index of the next item that passes a test, wrapping around, or -1. */
function nextIndex(items, after, test) {
  const later = items.findIndex((item, index) => index > after && test(item));
  return later >= 0 ? later : items.findIndex(test);
}

function goToUndecided() {
  const row = view.row === null ? -1 : nextIndex(currentGroup(), view.row, isOpen);
  const position = nextIndex(view.groups, view.position, (group) => group.some(isOpen));
  if (row >= 0) goTo(view.position, row);
  else if (position >= 0) goTo(position);
  else say(t("Everything shown is decided. Save the decisions, or lower the score to see more."));
}

function step(by) {
  if (view.row !== null && currentGroup()[view.row + by]) goTo(view.position, view.row + by);
  else if (view.groups[view.position + by]) goTo(view.position + by);
}

function turnPage(by) {
  if (currentGroup()[(view.page + by) * PAGE_SIZE])
    Object.assign(view, { page: view.page + by, row: null });
}

const accepted = (finding) => [finding, { verdict: "accept", span: finding.span }];
const rejected = (finding) => [finding, { verdict: "reject", span: finding.suggested }];
const retyped = (label) => (finding) => labelling(finding, { ...finding.span, label });

function decide(changeOf) {
  if (currentGroup().length && !targets().length)
    return say(t("This group has mixed decisions. Clear it, or change one finding at a time."));
  review.change(targets().map(changeOf));
  goToUndecided();
}

/** Give findings new boundaries. An undecided finding stays undecided. */
function reshape(chosen, boundsFor) {
  const changes = chosen.map((finding) => {
    const span = { ...finding.span, ...boundsFor(finding.span) };
    const stands = finding.verdict === "accept" && !isRemoval(finding);
    return stands ? labelling(finding, span) : [finding, { verdict: null, span }];
  });
  const fits = ([{ passage }, { span }]) =>
    0 <= span.start && span.start < span.end && span.end <= passage.length;
  review.change(changes.filter(fits));
}

function move(edge, by) {
  const standing = targets().filter((finding) => finding.verdict !== "reject");
  reshape(standing.length ? standing : targets(), (span) => ({ [edge]: span[edge] + by }));
}

function save() {
  const url = URL.createObjectURL(new Blob([decisionsFile()], { type: "application/jsonl" }));
  element("a", { href: url, download: "decisions.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
  review.unsaved = false;
  review.store();
  const decided = findings.length - findings.filter(isOpen).length;
  const pending = findings.filter((finding) => isOpen(finding) && isEdited(finding)).length;
  const notes = [
    t("Saved {n} decision.|Saved {n} decisions.", { n: decided }),
    pending && t("{n} moved span is yet to be accepted.|{n} moved spans are yet to be accepted.", { n: pending }),
    t("Next: {command}", { command: data.command }),
  ];
  say(notes.filter(Boolean).join(" "));
}

function load(content) {
  let changes;
  try {
    changes = parseDecisions(content);
  } catch (error) {
    return say(error.message);
  }
  const take = (taken) => {
    review.change(taken);
    say(t("Loaded {n} decision.|Loaded {n} decisions.", { n: taken.length }));
  };
  const clashes = ([finding, theirs]) => !isOpen(finding) && !sameDecision(finding, theirs);
  if (!changes.some(clashes)) return take(changes);
  const dialog = byId("clashes");
  drawClashes(changes.filter(clashes));
  dialog.onsubmit = ({ submitter: { value } }) => {
    const wanted = (change) => value === "theirs" || !clashes(change);
    if (value) perform(() => take(changes.filter(wanted)));
  };
  dialog.showModal();
}

/** Return the finding that stores an edit made in the text around `current`. */
function recorderOf(current, before, after) {
  if (before?.finding) return before.finding;
  if (!before && !data.header.nested && sameRange(after, current.span)) return current;
  const label = current.passage.labels.find((span) => sameSpan(span, before ?? after));
  return findingFor(current.number, label ?? after, label ?? null);
}

/** Turn an edit of a label, of a suggestion or of plain text into a decision. */
function edit(shown, before, after) {
  const finding = recorderOf(shown.finding, before, after);
  if (!after) return review.change([unlabelling(finding)]);
  if (before?.style === "suggested" && after.label === before.label)
    return reshape([finding], () => after);
  const changes = [labelling(finding, after), ...rivalsOf(finding, after).map(unlabelling)];
  // The new label is at an edited finding's original span. Keep both unless they conflict.
  const { number, span, verdict } = finding;
  if (!before && verdict === "accept" && isEdited(finding) && (data.header.nested || !overlap(span, after)))
    changes.push(labelling(findingFor(number, span, null), span));
  review.change(changes);
}

const editor = new SpanEditor({
  edit: (...change) => perform(() => edit(...change)),
  offers: ({ shown, range, span }) =>
    span ? [] : [[t("Move the finding here"), () => perform(() => reshape([shown.finding], () => range))]],
});

const actions = {
  accept: () => decide(accepted),
  reject: () => decide(rejected),
  retype: (index) => decide(retyped(types[index])),
  acceptRow: (row) => review.change([accepted(currentGroup()[row])]),
  rejectRow: (row) => review.change([rejected(currentGroup()[row])]),
  clear() {
    const chosen = view.row === null ? currentGroup() : targets();
    review.change(chosen.map((finding) => [finding, { verdict: null, span: finding.suggested }]));
  },
  startLeft: () => move("start", -1),
  startRight: () => move("start", 1),
  endLeft: () => move("end", -1),
  endRight: () => move("end", 1),
  undo() {
    const changed = review.undo();
    const alone = changed.length === 1 && findings.some((f) => f !== changed[0] && f.group === changed[0].group);
    if (changed.length && !(changed[0].listed && goToFinding(changed[0], alone)))
      say(t("Undid a change to {text}.", { text: changed[0].text ?? "…" }));
  },
  previous: () => step(-1),
  next: () => step(1),
  undecided: goToUndecided,
  enter: () => currentGroup().length && goTo(view.position, view.row ?? view.page * PAGE_SIZE),
  leave: () => (view.row = null),
  previousPage: () => turnPage(-1),
  nextPage: () => turnPage(1),
  search: () => filters.elements.search.focus(),
  load: () => byId("file").click(),
  save,
};

const KEYS = {
  a: "accept",
  r: "reject",
  c: "clear",
  u: "undo",
  n: "undecided",
  s: "save",
  j: "next",
  k: "previous",
  arrowdown: "next",
  arrowup: "previous",
  arrowleft: "endLeft",
  arrowright: "endRight",
  "shift+arrowleft": "startLeft",
  "shift+arrowright": "startRight",
  "control+z": "undo",
  "control+s": "save",
  pageup: "previousPage",
  pagedown: "nextPage",
  enter: "enter",
  escape: "leave",
  "/": "search",
};

/** Run a user's action, then redraw and store the result. */
function perform(action) {
  say("");
  action();
  if (!review.stored)
    say(t("This browser is not keeping your decisions. Save them before you leave."));
  draw();
  storage.write(`${data.key}:place`, currentGroup()[0]?.index);
}

const DECIDING = new Set(["accept", "reject", "retype", "clear", "acceptRow", "rejectRow"]);

document.addEventListener("keydown", (event) => {
  const [key, { target }] = [keyOf(event), event];
  if (isComposing(event) || byId("clashes").open) return;
  if (isTyping(event) && key !== "control+s") {
    if (key !== "enter" && key !== "escape") return;
    event.preventDefault();
    return target.blur();
  }
  // A control that was focused with Tab handles its own keys.
  if (target.matches("button") && key === "enter") return event.repeat && event.preventDefault();
  if (target.matches("select, [type=range]") && key.startsWith("arrow")) return;
  if (editor.press(key)) return event.preventDefault();
  const type = TYPE_KEYS.indexOf(key);
  const name = type in types ? "retype" : KEYS[key];
  if (!name) return;
  event.preventDefault();
  // Ignore key repeat, which would decide findings that nobody has seen.
  if (!(event.repeat && DECIDING.has(name))) perform(() => actions[name](type));
});

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-action]");
  const group = target.closest(".group");
  const finding = !button && target.closest(".finding");
  // After a click, return the keyboard focus to the findings.
  if (detail && target.closest("button, label, [type=range]")) document.activeElement.blur();
  // Ignore the second click of a double click, since the first has changed the page.
  if (detail > 1 && DECIDING.has(button?.dataset.action)) return;
  if (finding) return chooseRow(Number(finding.dataset.row));
  if (!button && !group) return;
  perform(() => {
    if (group) goTo(Number(group.dataset.position));
    if (button) actions[button.dataset.action](button.value);
  });
});

function applyFilters(stayAt) {
  const chosen = new FormData(filters);
  const labels = new Set(chosen.getAll("type").map((index) => types[index]));
  const kinds = new Set(chosen.getAll("kind"));
  const lowest = Number(chosen.get("score"));
  const search = chosen.get("search").trim().toLowerCase();
  view.groups = grouped(
    ({ score, kind, suggested, text, votes }) =>
      (!chosen.has("disputed") || isDisputed({ votes })) &&
      score >= lowest &&
      kinds.has(kind) &&
      labels.has(suggested.label) &&
      text.toLowerCase().includes(search),
  );
  if (chosen.get("order") === "count") view.groups.sort((a, b) => b.length - a.length);
  if (!goToFinding(stayAt)) goTo(0);
  byId("lowest").value = lowest.toFixed(2);
  storage.write(`${data.key}:filters`, [...chosen]);
}

function restoreFilters() {
  const kept = storage.read(`${data.key}:filters`);
  filters.elements.score.value = findings.some(({ score }) => score >= data.likely)
    ? data.likely
    : 0;
  for (const control of kept ? filters.querySelectorAll("[type=checkbox]") : []) {
    control.checked = kept.some(
      ([name, value]) => name === control.name && value === control.value,
    );
  }
  for (const [name, value] of kept ?? []) {
    if (!["type", "kind", "disputed"].includes(name)) filters.elements[name].value = value;
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.form !== filters || target.name === "search") return;
  const reordered = target.name === "order";
  perform(() => applyFilters(reordered ? undefined : currentGroup()[0]));
  if (reordered) target.blur();
});
onTyped(filters.elements.search, () => perform(() => applyFilters(currentGroup()[0])));
filters.addEventListener("submit", (event) => event.preventDefault());

byId("file").addEventListener("change", async ({ target }) => {
  const content = await target.files[0].text();
  target.value = "";
  perform(() => load(content));
});

byId("scroller").addEventListener("scroll", drawGroups);
addEventListener("resize", drawGroups);
addEventListener("translated", draw);

// Another tab has the same review open. Follow it, so that neither overwrites the other's work.
addEventListener("storage", ({ key }) => {
  if (key !== `shiyi:${DECISIONS_KEY}`) return;
  review.restore();
  review.history = [];
  draw();
});

addEventListener("beforeunload", (event) => {
  if (review.unsaved && !review.stored) event.preventDefault();
});

for (const button of document.querySelectorAll("[data-action=retype]"))
  button.append(" ", keyHint(Number(button.value)) ?? "");
review.restore();
restoreFilters();
applyFilters(findings[storage.read(`${data.key}:place`)]);
draw();
