// Keeps the page up to date, and sends its forms. All HTML comes from the server, escaped there.

const SETTLING_MS = 600;
const byId = (id) => document.getElementById(id);
// Words that were typed for a card outlive a look at its diff, and an edit that is refused.
const drafts = new Map();
let timer, settling, fading;
let latest = 0;

// Storage belongs to this port alone, which a cookie would not.
function takeToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  history.replaceState(null, "", location.pathname);
  if (!byId("locked")) localStorage.setItem("token", token);
}

function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` };
  return fetch(path, { ...options, headers, referrerPolicy: "strict-origin" });
}

async function refresh({ afresh = false } = {}) {
  clearTimeout(timer);
  const turn = ++latest;
  const html = await request(location.pathname).then((reply) => reply.text()).catch(() => "");
  if (turn !== latest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const page = fresh.getElementById("page");
  byId("offline").hidden = Boolean(page);
  if (page) {
    const before = formsShown();
    if (afresh || byId("locked")) byId("page").replaceWith(page);
    else update(byId("page"), page);
    for (const box of document.querySelectorAll("textarea")) {
      box.value ||= drafts.get(box.dataset.draft) ?? "";
    }
    document.title = fresh.title;
    if (!afresh && formsShown() !== before) settle();
  }
  const seconds = page ? Number(byId("page").dataset.every) : 2;
  if (seconds) timer = setTimeout(refresh, seconds * (document.hidden ? 10_000 : 1000));
}

// Changes only what differs, so that typed text, focus, selections and scrolling stay.
function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const kept = named(old);
  const wanted = named(fresh);
  for (const [name, node] of kept) if (!wanted.has(name)) node.remove();
  let next = old.firstChild;
  for (const [name, node] of wanted) {
    const own = kept.get(name);
    if (own) update(own, node);
    if (own && own === next) next = next.nextSibling;
    else old.insertBefore(own ?? node, next);
  }
}

function named(parent) {
  const counts = new Map();
  const nodes = [...parent.childNodes];
  return new Map(nodes.map((node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind} ${counts.get(kind)}`, node];
  }));
}

function formsShown() {
  return [...document.forms].map((form) => form.dataset.key).join();
}

// A click that was aimed at one card must not land on another that has just taken its place.
function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), SETTLING_MS);
}

function tell(text, failed) {
  Object.assign(byId("told"), { textContent: text, className: failed ? "failed" : "" });
  clearTimeout(fading);
  fading = setTimeout(() => (byId("told").textContent = ""), failed ? 20_000 : 4000);
}

async function unlock(form) {
  const typed = form.elements.token.value.split("token=").pop();
  localStorage.setItem("token", typed.replace(/[^\w-]/g, ""));
  await refresh();
  if (byId("locked")) tell("That is not this page's token.", true);
}

async function act(form, button) {
  if (document.body.classList.contains("busy")) return;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  const fields = { ...Object.fromEntries(new FormData(form)), choice: button.value };
  document.body.classList.add("busy");
  try {
    const path = form.id === "unsubscribe" ? `${location.pathname}/${button.value}` : "/act";
    const reply = await request(path, { method: "POST", body: JSON.stringify(fields) });
    if (reply.ok && button.value !== "edit") drafts.delete(form.elements.text?.dataset.draft);
    tell(await reply.text(), !reply.ok);
  } catch {
    tell("The connection broke. Once it is back, the page shows whether that counted.", true);
  }
  await refresh();
  document.body.classList.remove("busy");
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id === "locked") unlock(event.target);
  else act(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) drafts.set(target.dataset.draft, target.value);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  refresh({ afresh: true }).then(() => scrollTo(0, 0));
});

addEventListener("popstate", () => refresh({ afresh: true }));
addEventListener("storage", () => refresh());
document.addEventListener("visibilitychange", () => document.hidden || byId("locked") || refresh());

takeToken();
if (byId("locked") && localStorage.getItem("token")) byId("locked").hidden = true;
if (localStorage.getItem("token")) refresh({ afresh: Boolean(byId("locked")) });
