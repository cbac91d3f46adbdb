// The findings, the decisions on them, and their storage.

const data = JSON.parse(byId("data").textContent);
for (const [label, hue] of data.types) hues.set(label, hue);
const types = [...hues.keys()];

const toSpan = ([start, end, label]) => ({ start, end, label });
const toRow = ({ start, end, label }) => [start, end, label];

const passages = new Map(
  Object.entries(data.documents).map(([number, [text, labels]]) => [
    Number(number),
    Object.assign(new Passage(text), { labels: labels.map(toSpan), findings: [] }),
  ]),
);

/**
 * `verdict` is "accept", "reject" or null, and `span` is the suggestion with any edits. A finding
 * that is not `listed` was made by hand or by another audit, and its text may not be on this page.
 */
const findings = [];
const byPlace = new Map();
const placeOf = (number, span) => JSON.stringify([number, ...toRow(span)]);

function addFinding(kind, number, suggested, score, current, votes = [], listed = false) {
  const passage = passages.get(number);
  const text = passage?.slice(suggested);
  const group = JSON.stringify([kind, text, suggested.label, kind === "type" && current?.label]);
  const finding = { kind, number, passage, suggested, current, score, text, group, votes, listed };
  Object.assign(finding, { index: findings.length, verdict: null, span: suggested });
  findings.push(finding);
  passage?.findings.push(finding);
  byPlace.set(placeOf(number, suggested), finding);
  return finding;
}

for (const [kind, number, row, score, current, ...votes] of data.findings)
  addFinding(kind, number, toSpan(row), score, current && toSpan(current), votes, true);

/** Return the finding that suggests a span, or make one. */
function findingFor(number, span, current, score = 1) {
  const kind = !current ? "missed" : sameSpan(span, current) ? "spurious" : "boundary";
  return byPlace.get(placeOf(number, span)) ?? addFinding(kind, number, span, score, current);
}

const isOpen = (finding) => finding.verdict === null;
const isEdited = (finding) => !sameSpan(finding.span, finding.suggested);
const isRemoval = (finding) => finding.kind === "spurious" && !isEdited(finding);
const isDisputed = ({ votes }) => votes.length > 0 && votes.every((names) => names.length > 0);
const sameDecision = (a, b) => a.verdict === b.verdict && sameSpan(a.span, b.span);

/** Convert a verdict between page and file: accepting "not an entity" rejects the span. */
function flipped(finding, verdict, edited) {
  if (finding.kind !== "spurious" || edited) return verdict;
  return verdict === "accept" ? "reject" : "accept";
}

/** The labels that accepting a finding removes, by the rule that `shiyi apply` follows. */
function replacedBy({ passage, span, current }) {
  if (data.header.nested) return current ? [current] : [];
  return passage.labels.filter((label) =>
    current && overlap(label, current) ? sameRange(label, current) : overlap(label, span),
  );
}

/** The accepted findings that conflict with a finding's span: `shiyi apply` keeps only one. */
function rivalsOf(finding, span = finding.span) {
  const hasSameLabel = ({ current }) => current && finding.current && sameSpan(current, finding.current);
  return finding.passage.findings
    .filter((other) => other !== finding && other.verdict === "accept" && !isRemoval(other))
    .filter((other) => overlap(other.span, span) && (!data.header.nested || hasSameLabel(other)));
}

/** The accepted findings whose spans `shiyi apply` keeps: edited ones first, then by score. */
function winnersOf(passage) {
  const rank = (a, b) =>
    isEdited(b) - isEdited(a) ||
    b.score - a.score ||
    a.suggested.start - b.suggested.start ||
    a.suggested.end - b.suggested.end;
  const winners = [];
  for (const finding of passage.findings.filter(({ verdict }) => verdict === "accept").sort(rank)) {
    const isIdle = [finding.current, ...winners.map(({ span }) => span)].some(
      (span) => span && sameSpan(span, finding.span),
    );
    if (!isIdle && !rivalsOf(finding).some((rival) => winners.includes(rival))) winners.push(finding);
  }
  return winners;
}

/** The change that rejects a suggestion, or discards a manual edit. */
const dismissed = (finding) => [
  finding,
  { verdict: finding.listed ? "reject" : null, span: finding.suggested },
];

/** The change that makes a finding produce a label at `span`. */
const labelling = (finding, span) =>
  finding.kind === "spurious" && sameSpan(span, finding.suggested)
    ? dismissed(finding)
    : [finding, { verdict: "accept", span }];

/** The change that makes a finding produce no label. */
const unlabelling = (finding) =>
  finding.kind === "spurious"
    ? [finding, { verdict: "accept", span: finding.suggested }]
    : dismissed(finding);

/** Group the listed findings that pass a filter by string, in the audit's order. */
function grouped(passes) {
  const groups = new Map();
  for (const finding of findings.filter((finding) => finding.listed && passes(finding))) {
    if (!groups.has(finding.group)) groups.set(finding.group, []);
    groups.get(finding.group).push(finding);
  }
  return [...groups.values()];
}

const VERDICTS = [null, "accept", "reject"];

// Decisions are keyed by the data, so another audit of the same data shows them too.
const DECISIONS_KEY = `${data.header.data.texts}:${data.header.data.labels}:decisions`;

const review = {
  history: [],
  unsaved: false,
  stored: true,

  /** Apply [finding, {verdict, span}] pairs as one step that can be undone. */
  change(wanted) {
    const changes = wanted.filter(([finding, decision]) => !sameDecision(finding, decision));
    if (!changes.length) return;
    this.history.push(changes.map(([f]) => [f, { verdict: f.verdict, span: f.span }]));
    this.assign(changes);
  },

  /** Undo the last step, and return the findings that it changed. */
  undo() {
    const before = this.history.pop() ?? [];
    if (before.length) this.assign(before);
    return before.map(([finding]) => finding);
  },

  assign(changes) {
    for (const [finding, values] of changes) Object.assign(finding, values);
    this.unsaved = true;
    this.store();
  },

  // Compact rows let localStorage hold 100,000 decisions.
  store() {
    const rows = findings
      .filter((finding) => !isOpen(finding) || isEdited(finding))
      .map((f) => [
        ...[f.number, toRow(f.suggested), f.score, VERDICTS.indexOf(f.verdict)],
        ...[f.current ? toRow(f.current) : 0, isEdited(f) ? toRow(f.span) : 0],
      ]);
    this.stored = storage.write(DECISIONS_KEY, { rows, unsaved: this.unsaved });
  },

  restore() {
    const kept = storage.read(DECISIONS_KEY);
    if (!kept) return;
    for (const finding of findings) Object.assign(finding, { verdict: null, span: finding.suggested });
    for (const [number, row, score, verdict, current, edited] of kept.rows) {
      const finding = findingFor(number, toSpan(row), current ? toSpan(current) : null, score);
      Object.assign(finding, { verdict: VERDICTS[verdict], span: toSpan(edited || row) });
    }
    this.unsaved = kept.unsaved;
  },
};

// The decisions file is a stored format, which review/decisions.py reads.
function decisionsFile() {
  const lines = findings
    .filter((finding) => !isOpen(finding))
    .map((finding) => ({
      document: finding.number,
      ...finding.suggested,
      text: finding.text,
      score: finding.score,
      current: finding.current ?? undefined,
      verdict: flipped(finding, finding.verdict, isEdited(finding)),
      edited: isEdited(finding) ? finding.span : undefined,
    }));
  const header = { ...data.header, decisions: lines.length };
  return [header, ...lines].map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** Return the changes that a decisions file asks for. */
function parseDecisions(content) {
  const damaged = new Error(t("This is not a complete decisions file."));
  let header, lines;
  try {
    [header, ...lines] = content
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line) ?? {});
  } catch {
    throw damaged;
  }
  if (header.format !== data.header.format) throw damaged;
  if (header.version > data.header.version) throw new Error(t("This file is from a newer shiyi."));
  if (["texts", "labels"].some((part) => header.data?.[part] !== data.header.data[part])) {
    throw new Error(t("These decisions were made for other data."));
  }
  const isValid = (line) =>
    Number.isInteger(line.document) &&
    Number.isFinite(line.score) &&
    VERDICTS.indexOf(line.verdict) > 0 &&
    [line, line.current ?? line, line.edited ?? line].every(
      ({ start, end, label }) =>
        typeof label === "string" &&
        [start, end].every(Number.isInteger) &&
        0 <= start &&
        start < end &&
        end <= (passages.get(line.document)?.length ?? end),
    );
  if (header.decisions !== lines.length || !lines.every(isValid)) throw damaged;

  return lines.map((line) => {
    const finding = findingFor(line.document, bare(line), line.current ? bare(line.current) : null, line.score);
    const verdict = flipped(finding, line.verdict, line.edited);
    return [finding, { verdict, span: bare(line.edited ?? line) }];
  });
}
