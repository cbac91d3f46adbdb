// Drawing. The user's text only ever becomes text nodes, so markup in it stays text.

const ROW_HEIGHT = 36;
const PAGE_SIZE = 30;
const CONTEXT = 60;
const MOST_CLASHES = 500;
const SIGNS = { open: "", begun: "◐", mixed: "●", accept: "✓", reject: "✕" };

// `row` is the finding that the keys act on, or null when they act on the whole group.
const view = { groups: [], position: 0, row: null, page: 0 };
const currentGroup = () => view.groups[view.position] ?? [];

/** The findings that a decision applies to. Those decided individually are left out. */
function targets() {
  const group = currentGroup();
  if (view.row !== null) return [group[view.row]];
  if (group.some(isOpen)) return group.filter(isOpen);
  const outcome = ({ verdict, span, suggested }) =>
    [verdict, span.start - suggested.start, span.end - suggested.end, span.label].join();
  return new Set(group.map(outcome)).size > 1 ? [] : group;
}

function stateOf(group) {
  const verdicts = new Set(group.map((finding) => finding.verdict));
  if (verdicts.size === 1) return group[0].verdict ?? "open";
  return verdicts.has(null) ? "begun" : "mixed";
}

/** Whether a decision says that the span is not an entity. */
const isStruck = (finding) => finding.verdict === (isRemoval(finding) ? "accept" : "reject");

function groupRow(group, position) {
  const state = stateOf(group);
  const [{ text, span, kind }] = group;
  return element(
    "div",
    {
      class: `group ${state}${group.every(isStruck) ? " struck" : ""}`,
      role: "option",
      "aria-selected": position === view.position,
      "data-position": position,
      style: `top: ${position * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
    },
    element("span", { class: "sign" }, SIGNS[state]),
    element("span", { class: "name", lang: "zh" }, text),
    kind !== "missed" && element("small", { class: "faint" }, t(data.kinds[kind][1])),
    typeChip(span.label),
    element("span", { class: "figure faint" }, `×${group.length.toLocaleString("en")}`),
  );
}

function drawGroups() {
  const { scrollTop, clientHeight } = byId("scroller");
  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - 5);
  const inSight = view.groups.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 10);
  byId("groups").replaceChildren(...inSight.map((group, index) => groupRow(group, first + index)));
}

function revealGroup() {
  const scroller = byId("scroller");
  byId("groups").style.height = `${view.groups.length * ROW_HEIGHT}px`;
  const highest = (view.position - 1) * ROW_HEIGHT;
  const lowest = (view.position + 3) * ROW_HEIGHT - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), highest);
}

/** A text's labels after the decisions, each with the `finding` that made it. */
function standingLabels(passage) {
  const winners = winnersOf(passage);
  const removals = passage.findings.filter((finding) => isRemoval(finding) && isStruck(finding));
  const gone = [...winners.flatMap(replacedBy), ...removals.map(({ current }) => current)];
  const added = winners.map((finding) => ({ ...finding.span, finding, style: "labelled added" }));
  const kept = passage.labels.filter((label) => ![...gone, ...added].some((s) => sameSpan(s, label)));
  return [...kept.map((label) => ({ ...label, style: "labelled" })), ...added];
}

/** The text around a finding, with its span marked and the labels underlined. */
function context(finding) {
  const { passage, span, index } = finding;
  const start = Math.max(0, Math.min(span.start, finding.suggested.start) - CONTEXT);
  const end = Math.min(passage.length, Math.max(span.end, finding.suggested.end) + CONTEXT);
  const current = finding.verdict === "reject" ? null : finding.current;
  const others = standingLabels(passage).filter(
    (label) => !sameSpan(label, span) && !(current && sameSpan(label, current)),
  );
  const spans = [{ ...span, finding, style: "suggested" }, ...others];
  const node = editor.draw({ id: index, finding, passage, spans, part: { start, end } });
  node.classList.toggle("cut-start", start > 0);
  node.classList.toggle("cut-end", end < passage.length);
  return node;
}

/** The captions for accept and reject, which are Remove and Keep for "not an entity". */
const verbsOf = (finding) =>
  isRemoval(finding) ? [t("Remove"), t("Keep")] : [t("Accept"), t("Reject")];

function verdictOf(finding, { verdict, span } = finding) {
  const edited = !sameSpan(span, finding.suggested);
  if (verdict === null) return edited ? t("Moved: accept to keep") : "";
  if (finding.kind === "spurious" && !edited) return verdict === "accept" ? t("Removed") : t("Kept");
  if (verdict === "reject") return t("Rejected");
  return edited ? t("Accepted as edited") : t("Accepted");
}

function findingRow(finding, row) {
  const { passage, number, score, verdict } = finding;
  const mention = (relation) => (span) => {
    const text = element("bdi", { lang: "zh" }, passage.slice(span));
    return element("span", {}, `${relation} `, text, " ", typeChip(span.label));
  };
  const voters = (names, against) =>
    names.length > 0 &&
    element(
      "span",
      { class: "votes" },
      against ? t("not by {who}", { who: names.join(", ") }) : t("labelled by {who}", { who: names.join(", ") }),
    );
  const proposes = !isRemoval(finding) && verdict !== "reject";
  const [accept, reject] = verbsOf(finding);
  const button = (action, name) =>
    element(
      "button",
      { "data-action": `${action}Row`, value: row, "aria-label": name },
      SIGNS[action],
    );
  return element(
    "li",
    {
      class: `finding ${verdict ?? "open"}${isStruck(finding) ? " struck" : ""}`,
      "data-row": row,
      "aria-current": row === view.row,
    },
    context(finding),
    element(
      "p",
      { class: "details" },
      element("span", {}, t("score {score}", { score: score.toFixed(2) })),
      element("span", {}, t("document {n}", { n: number + 1 })),
      ...finding.votes.map(voters),
      ...(proposes ? replacedBy(finding) : []).map(mention(t("replaces"))),
      ...(proposes ? rivalsOf(finding) : []).map(({ span }) => mention(t("overlaps the accepted"))(span)),
      element("span", { class: "verdict" }, verdictOf(finding)),
    ),
    element(
      "div",
      { class: "actions" },
      button("accept", t("{verb} this one", { verb: accept })),
      button("reject", t("{verb} this one", { verb: reject })),
    ),
  );
}

function drawControls(group) {
  const [{ text, suggested, kind }] = group;
  const scope =
    view.row === null
      ? t("{n} place|{n} places", { n: group.length })
      : t("place {row} of {n}", { row: view.row + 1, n: group.length });
  byId("heading").replaceChildren(
    element("h2", { class: "name", lang: "zh" }, text),
    typeChip(suggested.label),
    element("span", { class: "faint" }, `${t(data.kinds[kind][0])} · ${scope}`),
  );
  const n = targets().length;
  const titled = (verb) => {
    if (view.row !== null) return t("{verb} this one", { verb });
    if (group.length === 1 || !n) return verb;
    return n === group.length ? t("{verb} all {n}", { verb, n }) : t("{verb} remaining {n}", { verb, n });
  };
  const [accept, reject] = verbsOf(targets()[0] ?? group[0]).map(titled);
  byId("accept").firstChild.textContent = accept;
  byId("reject").firstChild.textContent = reject;
}

function drawFindings(group) {
  const first = view.page * PAGE_SIZE;
  const page = group.slice(first, first + PAGE_SIZE);
  const list = byId("findings");
  list.replaceChildren(...page.map((finding, index) => findingRow(finding, first + index)));
  if (list.dataset.first !== String(page[0]?.index)) list.scrollTop = 0;
  list.dataset.first = page[0]?.index;
  list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  byId("pager").hidden = group.length <= PAGE_SIZE;
  const range = { first: first + 1, last: first + page.length, n: group.length };
  byId("page").textContent = t("{first} to {last} of {n}", range);
}

/** Select a finding without redrawing, which would clear the text selection. */
function chooseRow(row) {
  view.row = row;
  for (const item of byId("findings").children)
    item.setAttribute("aria-current", Number(item.dataset.row) === row);
  drawControls(currentGroup());
}

function drawProgress() {
  let shown = 0;
  let decided = 0;
  for (const group of view.groups) {
    shown += group.length;
    for (const finding of group) decided += !isOpen(finding);
  }
  Object.assign(byId("progress"), { max: shown || 1, value: decided });
  const n = findings.filter((finding) => !finding.listed && !isOpen(finding)).length;
  byId("tally").textContent =
    t("{decided} of {shown} decided", { decided, shown }) + (n ? t(", and {n} other change|, and {n} other changes", { n }) : "");
  byId("shown").textContent = t("Showing {shown} of {n} finding|Showing {shown} of {n} findings", { shown, n: data.findings.length });
  byId("undo").disabled = !review.history.length;
  byId("save").classList.toggle("unsaved", review.unsaved);
}

/** Show the decisions on which a loaded file and this page differ. */
function drawClashes(clashes) {
  const side = (finding, decision) =>
    element(
      "td",
      {},
      `${verdictOf(finding, decision)} `,
      !sameSpan(decision.span, finding.suggested) && `${finding.passage?.slice(decision.span) ?? ""} `,
      typeChip(decision.span.label),
    );
  const row = ([finding, theirs]) =>
    element(
      "tr",
      {},
      element("td", { class: "faint" }, t("document {n}", { n: finding.number + 1 })),
      element("td", { lang: "zh" }, finding.text),
      side(finding, finding),
      side(finding, theirs),
    );
  const n = clashes.length;
  byId("clashes").querySelector("h2").textContent = t("The file differs on {n} decision|The file differs on {n} decisions", { n });
  byId("clashes").querySelector("tbody").replaceChildren(...clashes.slice(0, MOST_CLASHES).map(row));
}

function draw() {
  editor.release();
  const group = currentGroup();
  byId("controls").hidden = byId("findings").hidden = !group.length;
  byId("empty").hidden = group.length > 0;
  if (group.length) drawControls(group);
  drawFindings(group);
  drawProgress();
  revealGroup();
  drawGroups();
}
