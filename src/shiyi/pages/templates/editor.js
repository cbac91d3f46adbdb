// The span editor. Selecting text or clicking a span only sets the target (`aim`).
// Nothing changes until a type is chosen, a span is removed, or one of its edges is moved.

const TYPE_KEYS = ["", "shift+"].flatMap((shift) => [..."1234567890"].map((key) => shift + key));
const WORD = /^[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}]/u;
const keyHint = (index) =>
  TYPE_KEYS[index] && element("kbd", {}, TYPE_KEYS[index].replace("shift+", "⇧"));

/** Split a text into selectable units: characters, and unless `fine` whole words and numbers. */
function unitsOf(passage, fine) {
  const units = [];
  let start = 0;
  for (const { segment } of new Intl.Segmenter().segment(passage.text)) {
    const end = start + Array.from(segment).length;
    const run = !fine && (WORD.test(segment) ? "word" : /^\d$/.test(segment) && "number");
    const last = units.at(-1);
    if (run && last?.run === run && last.end === start) last.end = end;
    else if (segment.trim()) units.push({ start, end, run });
    start = end;
  }
  return units;
}

/** Widen a range to whole units, without the white space at its edges. Null if it has none. */
function snapped(passage, range, fine) {
  const units = unitsOf(passage, fine).filter((unit) => overlap(unit, range));
  return units.length ? { start: units[0].start, end: units.at(-1).end } : null;
}

/** Move the "start" or the "end" of a range by one unit, unless that would leave nothing. */
function nudged(passage, range, edge, by, fine) {
  const places = unitsOf(passage, fine).map((unit) => unit[edge]);
  const place =
    by > 0 ? places.find((at) => at > range[edge]) : places.findLast((at) => at < range[edge]);
  const moved = { ...range, [edge]: place };
  return moved.start < moved.end ? moved : range;
}

/** Safari, and Chromium before 128, have only the older of these two calls. */
function caretAt(x, y) {
  if (document.caretPositionFromPoint) return document.caretPositionFromPoint(x, y);
  const range = document.caretRangeFromPoint(x, y);
  return range && { offsetNode: range.startContainer, offset: range.startOffset };
}

class SpanEditor {
  /** What the keys and the menu act on: `{ shown, range }`, with the `span` if it is one. */
  aim = null;
  #shown = new WeakMap();
  #menu = element("div", { id: "menu", role: "toolbar", hidden: "" });
  #handles = ["start", "end"].map((edge) => element("i", { class: `handle ${edge}`, hidden: "" }));

  /**
   * `edit(shown, before, after)` has to change a span and redraw. A new one has no `before`, and a
   * removed one no `after`. `offers(aim)` returns further [title, action] pairs for the menu.
   */
  constructor({ edit, offers = () => [] }) {
    Object.assign(this, { edit, offers });
    document.body.append(this.#menu, ...this.#handles);
    // A press on selected text would drag it and keep the old selection, so clear that.
    document.addEventListener("mousedown", ({ target, button, shiftKey }) => {
      if (!button && !shiftKey && target.closest?.(".context")) this.#select(null);
    });
    document.addEventListener("mouseup", (event) => this.#follow(event));
    this.#menu.addEventListener("mousedown", (event) => event.preventDefault());
    this.#handles.forEach((handle, index) => this.#makeDraggable(handle, index ? "end" : "start"));
    for (const name of ["scroll", "resize"]) addEventListener(name, () => this.#place(), true);
  }

  /** Return a paragraph for `shown`: its `id`, `passage`, `spans` and perhaps the `part` to draw. */
  draw(shown) {
    shown.part ??= { start: 0, end: shown.passage.length };
    const content = marked(shown.passage, shown.spans, shown.part);
    shown.node = element("p", { class: "context", lang: "zh", "data-id": shown.id }, ...content);
    this.#shown.set(shown.node, shown);
    return shown.node;
  }

  /** Set the target to a range, a span or nothing. */
  aimAt(shown, range) {
    for (const mark of document.querySelectorAll("mark.aimed")) mark.classList.remove("aimed");
    const span = range?.label === undefined ? null : shown.spans.find((s) => sameSpan(s, range));
    this.aim = range && span !== undefined ? { shown, range, span } : null;
    if (this.aim) this.#fillMenu();
    for (const mark of span ? shown.node.querySelectorAll("mark") : [])
      if (spanOfMark.get(mark) === span) mark.classList.add("aimed");
    this.#place();
  }

  /** Set the target, select its text and scroll it into view. */
  moveTo(shown, range) {
    this.aimAt(shown, range);
    this.#select(this.aim?.span ? null : range);
    if (this.aim) this.#menu.scrollIntoView({ block: "nearest" });
  }

  release() {
    if (this.aim) this.moveTo(null, null);
  }

  /** Handle a key, and return false if it is not one of the editor's. */
  press(key) {
    if (!this.aim) return false;
    const { shown, range, span } = this.aim;
    const label = [...hues.keys()][TYPE_KEYS.indexOf(key)];
    const [, fine, shift, side] = key.match(/^(alt\+)?(shift\+)?arrow(left|right)$/) ?? [];
    const by = side === "left" ? -1 : 1;
    const moved = (edge) => nudged(shown.passage, range, edge, by, fine);
    if (label !== undefined) this.mark(label);
    else if (key === "escape") this.release();
    else if (span && (key === "backspace" || key === "delete")) this.#change(null);
    else if (span && side) this.#change(moved(shift ? "start" : "end"), true);
    else if (side && shift) this.moveTo(shown, moved(moved("end") === range ? "start" : "end"));
    else if (side) this.step(shown, by, fine);
    else return false;
    return true;
  }

  /** Select the unit beside the target, or else the first or the last. */
  step(shown, by, fine) {
    const units = unitsOf(shown.passage, fine).filter((unit) => overlap(unit, shown.part));
    const { start, end } = this.aim?.range ?? { start: Infinity, end: 0 };
    const next = by > 0 ? units.find((u) => u.start >= end) : units.findLast((u) => u.end <= start);
    if (next) this.moveTo(shown, { start: next.start, end: next.end });
  }

  mark(label) {
    if (this.aim) this.#change({ ...this.aim.range, label });
  }

  #change(wanted, stay = false) {
    const { shown, span } = this.aim;
    const after = wanted && bare(wanted);
    this.release();
    if (!(span && after && sameSpan(span, after))) this.edit(shown, span, after);
    const redrawn = this.#shown.get(document.querySelector(`.context[data-id="${shown.id}"]`));
    if (stay && redrawn) this.aimAt(redrawn, after);
  }

  #follow({ target, altKey, button }) {
    if (button || target.closest?.("#menu, .handle, [data-keeps-aim]")) return;
    const selection = getSelection();
    const anchor = selection.isCollapsed ? target : selection.anchorNode;
    const shown = this.#shown.get((anchor.closest ? anchor : anchor.parentNode).closest?.(".context"));
    if (!shown) return this.aimAt(null, null);
    if (selection.isCollapsed) return this.aimAt(shown, spanOfMark.get(target.closest("mark")));
    const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
    const start = this.#offsetOf(shown, startContainer, startOffset);
    const end = this.#offsetOf(shown, endContainer, endOffset);
    this.moveTo(shown, snapped(shown.passage, { start, end }, altKey));
  }

  #makeDraggable(handle, edge) {
    let [moved, pressed] = [null, null];
    handle.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      pressed = event;
      handle.setPointerCapture(event.pointerId);
      document.body.classList.add("resizing");
    });
    handle.addEventListener("pointermove", ({ pointerId, clientX, clientY, altKey }) => {
      if (!handle.hasPointerCapture(pointerId) || !this.aim) return;
      // Ignore tiny moves, as when a double click lands on a handle.
      if (!moved && Math.hypot(clientX - pressed.clientX, clientY - pressed.clientY) < 4) return;
      const { shown, span } = this.aim;
      const caret = caretAt(clientX, clientY);
      if (!shown.node.contains(caret?.offsetNode ?? null)) return;
      const range = { ...span, [edge]: this.#offsetOf(shown, caret.offsetNode, caret.offset) };
      if (range.start < range.end) moved = snapped(shown.passage, range, altKey) ?? moved;
      this.#select(moved);
    });
    handle.addEventListener("lostpointercapture", () => {
      document.body.classList.remove("resizing");
      if (moved && this.aim) this.#change({ ...this.aim.span, [edge]: moved[edge] }, true);
      moved = null;
    });
  }

  #offsetOf({ node, part }, container, offset) {
    const before = new Range();
    before.selectNodeContents(node);
    // A drag that leaves the text stops at its edge.
    if (before.comparePoint(container, offset) <= 0) before.setEnd(container, offset);
    return part.start + Array.from(before.toString()).length;
  }

  /** Return the DOM range for code point offsets in the target text. */
  #nodesOf({ start, end }) {
    const { node, part } = this.aim.shown;
    const range = new Range();
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    range.selectNodeContents(node);
    for (let at = part.start, text; at < end && (text = walker.nextNode()); ) {
      const characters = Array.from(text.data);
      const within = (offset) => characters.slice(0, offset - at).join("").length;
      if (at <= start) range.setStart(text, within(start));
      range.setEnd(text, within(end));
      at += characters.length;
    }
    return range;
  }

  #select(range) {
    getSelection().removeAllRanges();
    if (range && this.aim) getSelection().addRange(this.#nodesOf(range));
  }

  #fillMenu() {
    const button = (action, attributes, ...content) => {
      const node = element("button", { tabindex: -1, ...attributes }, ...content);
      node.addEventListener("click", action);
      return node;
    };
    const { span } = this.aim;
    this.#menu.replaceChildren(
      ...Array.from(hues.keys(), (label, index) => {
        const state = { "aria-pressed": label === span?.label };
        return button(() => this.mark(label), state, keyHint(index), typeChip(label));
      }),
      ...this.offers(this.aim).map(([title, action]) => button(action, {}, title)),
    );
    const remove = [element("kbd", {}, "⌫"), t("Remove")];
    if (span) this.#menu.append(button(() => this.#change(null), { class: "remove" }, ...remove));
  }

  #place() {
    const boxes = this.aim?.shown.node.isConnected ? this.#nodesOf(this.aim.range).getClientRects() : [];
    this.#menu.hidden = !boxes.length;
    for (const handle of this.#handles) handle.hidden = !(boxes.length && this.aim.span);
    if (!boxes.length) return;
    const [first, last] = [boxes[0], boxes[boxes.length - 1]];
    const put = (node, left, top, height = "") =>
      Object.assign(node.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px`, height });
    put(this.#handles[0], first.left, first.top, `${first.height}px`);
    put(this.#handles[1], last.right, last.top, `${last.height}px`);
    const furthest = document.documentElement.clientWidth - this.#menu.offsetWidth - 8;
    const [room, needed] = [innerHeight - last.bottom, this.#menu.offsetHeight + 12];
    const top = 0 <= room && room < needed && needed < first.top ? first.top - needed : last.bottom + 12;
    put(this.#menu, Math.max(8, Math.min(last.left - 12, furthest)), top);
  }
}
