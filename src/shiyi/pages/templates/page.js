// What every page needs: elements, the browser's storage, two languages, and the names of keys.

const byId = (id) => document.getElementById(id);

/** Show a message until the next action. */
function say(message) {
  byId("message").textContent = message;
}

/** Create an element. String children become text nodes, so markup is never parsed. */
function element(tag, attributes, ...children) {
  const node = /^(svg|path|circle|text)$/.test(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

/** Wraps localStorage, which may be disabled or full. */
const storage = {
  read(key) {
    try {
      return JSON.parse(localStorage.getItem(`shiyi:${key}`));
    } catch {
      return null;
    }
  },

  write(key, value) {
    try {
      if (value === null) localStorage.removeItem(`shiyi:${key}`);
      else localStorage.setItem(`shiyi:${key}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
};

const CHINESE = new Map(Object.entries(JSON.parse(byId("chinese").textContent)));
const preferred = navigator.languages.find((code) => /^(zh|en)\b/i.test(code)) ?? "en";
let language = storage.read("language") ?? preferred.slice(0, 2).toLowerCase();

/** Translate an English phrase. In "{n} text|{n} texts", n chooses singular or plural. */
function t(phrase, values = {}) {
  const forms = ((language === "zh" && CHINESE.get(phrase)) || phrase).split("|");
  return forms
    .at(values.n === 1 ? 0 : -1)
    .replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString("en"));
}

const ATTRIBUTE_PHRASES = ["title", "aria-label", "placeholder"].flatMap((name) =>
  Array.from(document.querySelectorAll(`[${name}]`), (node) => [node, name, node.getAttribute(name)]),
).filter(([, , phrase]) => CHINESE.has(phrase));

/** Translate the static HTML. Pages redraw the rest on the "translated" event. */
function translate() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-t]")) {
    node.dataset.t ||= node.textContent;
    node.textContent = t(node.dataset.t, JSON.parse(node.dataset.values ?? "{}"));
  }
  for (const [node, name, phrase] of ATTRIBUTE_PHRASES) node.setAttribute(name, t(phrase));
  byId("language").textContent = language === "zh" ? "English" : "中文";
}

byId("language").addEventListener("click", () => {
  language = language === "zh" ? "en" : "zh";
  storage.write("language", language);
  translate();
  dispatchEvent(new Event("translated"));
});
translate();

/** Name a key press, as "a", "shift+arrowleft" or "control+z". Autofill sends one with no key. */
function keyOf({ key = "", code = "", ctrlKey, metaKey, altKey, shiftKey }) {
  // An input method reports "Process" or a character of its own, so use the physical key.
  const isPlain = /^([a-z/]|(?!Process|Unidentified)\w{2,})$/i.test(key);
  const place = code.replace(/^(Key|Digit|Numpad)/, "").replace("Slash", "/");
  const name = (isPlain ? key : place || key).toLowerCase();
  const shift = shiftKey && !/^[a-z/]$/.test(name);
  return `${ctrlKey || metaKey ? "control+" : ""}${altKey ? "alt+" : ""}${shift ? "shift+" : ""}${name}`;
}

const isTyping = ({ target }) => target.matches("textarea, input:not([type=checkbox], [type=range])");

/** Safari ends a composition before the key that ended it, and only the code 229 shows that. */
const isComposing = (event) => isTyping(event) && (event.isComposing || event.keyCode === 229);

/** Call back when a field changes, but not for the letters that an input method is composing. */
function onTyped(field, callback) {
  field.addEventListener("input", (event) => event.isComposing || callback());
  field.addEventListener("compositionend", () => callback());
}

/** A header holds only Latin-1, so the token goes as a password, which may be any text. */
function authorization(token) {
  const bytes = new TextEncoder().encode(`:${token.trim()}`);
  return token.trim() ? { Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` } : {};
}
