// Drawing. The user's text only ever becomes text nodes, so markup in it stays text.

/**
 * The open text from the server, with its `passage`, its current `spans`, their
 * `earlier` states, and what is on `offer`. Null when nothing is left.
 */
let task = null;

const button = (action, attributes, ...content) =>
  element("button", { "data-action": action, ...attributes }, ...content);

function drawStatus(latest = status) {
  const typesChanged = JSON.stringify(latest.types) !== JSON.stringify(status?.types);
  if (status && status.id !== latest.id) return location.reload(); // The server now has another folder.
  status = latest;
  hues.clear();
  for (const { name, hue } of status.types) hues.set(name, hue);
  byId("folder").textContent = status.folder;
  const { checked, test, texts } = status;
  byId("tally").textContent = t("{checked} checked and {test} for testing, of {texts}", { checked, test, texts });
  if (typesChanged) byId("types").replaceChildren(...status.types.map(typeRow));

  const { name, read, of, error } = status.activity;
  const learned = t("The model has learned from {n} checked text.|The model has learned from {n} checked texts.", { n: status.trained_on });
  const doing = {
    loading: t("Loading the base model…"),
    reading: t("Preparing texts: {read} of {of}.", { read, of }),
    fitting: t("Retraining…"),
    failed: t("The model has stopped, but you can keep labelling: {error}", { error: error ?? "" }),
  }[name];
  byId("activity").textContent = [status.trained_on && learned, doing].filter(Boolean).join(" ");
  byId("activity").classList.toggle("failed", name === "failed");
  drawCurve();
}

function typeRow({ name, description, count }, index) {
  const tally = element("small", { class: "faint" }, count.toLocaleString("en"));
  return element(
    "li",
    {},
    button("mark", { value: index, "data-keeps-aim": "" }, keyHint(index), typeChip(name), tally),
    !count && button("removeType", { value: name, "aria-label": t("Remove this type") }, "×"),
    description && element("p", { class: "faint" }, description),
  );
}

function about({ origin, annotator, again, drawn, entities }) {
  const checked = annotator ? t("Checked by {who}", { who: annotator }) : t("Checked");
  const suggested = {
    model: t("Suggested by the model"),
    source: t("Suggested by the file's labels"),
    names: t("Suggested from known names and rules"),
  }[origin];
  return [
    origin === "checked" ? checked : entities.length && suggested,
    again && t("Recheck for the new type"),
    drawn && t("For testing"),
  ].filter(Boolean).join(" · ");
}

function drawOffers() {
  const { string, here = [], elsewhere } = task?.offer ?? {};
  const quoted = { string: string?.length > 20 ? `${[...string].slice(0, 20).join("")}…` : string };
  const offers = [
    here.length && button(
      "markOthers",
      { class: "primary" },
      t("Mark the other “{string}” here|Mark the {n} other “{string}” here", { ...quoted, n: here.length }),
      element("kbd", {}, "O"),
    ),
    elsewhere && button(
      "findOthers",
      {},
      t("“{string}” is in {n} other text|“{string}” is in {n} other texts", { ...quoted, n: elsewhere }),
      element("kbd", {}, "F"),
    ),
  ];
  byId("offers").replaceChildren(...offers.filter(Boolean));
}

function drawTask() {
  editor.release();
  byId("done").hidden = task !== null;
  byId("about").textContent = task ? about(task) : "";
  byId("text").replaceChildren(...(task ? [editor.draw(task)] : []));
  const n = status.skipped;
  Object.assign(byId("done").querySelector("button"), {
    hidden: !n,
    textContent: t("Bring back the skipped text|Bring back the {n} skipped texts", { n }),
  });
  const enabled = { back: placeBefore(), undo: task?.earlier.length || lastStep, clear: task?.spans.length };
  for (const control of document.querySelectorAll("footer button"))
    control.disabled = !(control.dataset.action in enabled ? enabled[control.dataset.action] : task);
  drawOffers();
}

function drawHits({ hits, total }, query) {
  const found = t("{n} text|{n} texts", { n: total });
  byId("finder").querySelector("p").textContent = query.trim() ? found : t("Recently checked");
  const row = ({ id, parts: [before, match, after], checked }) =>
    button(
      "open",
      { type: "button", value: id },
      element("span", { class: "name", lang: "zh" }, [...before].slice(-16).join(""), element("b", {}, match), after),
      checked && element("small", { class: "faint" }, t("Checked")),
    );
  byId("hits").replaceChildren(...hits.map(row));
}
