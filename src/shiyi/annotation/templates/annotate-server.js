// Requests to the server. Every route is idempotent, so failed requests are retried.

const RETRY_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10_000;

/** The counts, the types and the curve, from the last reply. */
let status = null;

class Refusal extends Error {}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Show a dialog, and wait for the value of the button that closes it. */
function answerTo(dialog) {
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }),
  );
}

async function signIn() {
  const dialog = byId("sign-in");
  dialog.querySelector("p").textContent = storage.read("token") ? t("The token is missing or wrong.") : "";
  await answerTo(dialog);
  storage.write("token", dialog.querySelector("input").value);
}

async function call(route, body = {}) {
  for (;;) {
    const token = byId("sign-in").querySelector("input").value || storage.read("token") || "";
    let reply, content;
    try {
      reply = await fetch(`api/${route}`, {
        method: "POST",
        headers: { "Content-Type": "application/json", ...authorization(token) },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
      });
      content = reply.status === 500 ? { detail: await reply.text() } : await reply.json();
    } catch {
      content = null;
    }
    byId("offline").hidden = content !== null;
    if (content === null) await pause(RETRY_MILLISECONDS);
    else if (reply.status === 401) await signIn();
    else if (!reply.ok) throw Object.assign(new Refusal(content.detail), { code: reply.status });
    else {
      if (JSON.stringify(status) !== JSON.stringify(content.status)) drawStatus(content.status);
      return content;
    }
  }
}
