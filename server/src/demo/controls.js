// The demo's dock: one row a server process, with buttons that send it real signals.
// It lives in a shadow root outside the console, so it works while no server does.

/** @typedef {"starting" | "running" | "frozen" | "stopped"} State */
/** @typedef {{ name: string, state: State, pid: number | null, master: boolean }} Process */
/** @typedef {{ route: string, text: string, label: string, hint: string, enabled: boolean }} Offer */

const POLL_MS = 400;
/** On a screen narrower than this, the open dock would hide the page. */
const NARROW_PX = 700;
const CLOSED = "roost-demo-dock-closed";

/**
 * What each of a row's three buttons does just now.
 * @param {Process} server
 * @returns {Offer[]}
 */
function offers({ name, state, master }) {
  /** @type {(route: string, text: string, hint: string, enabled: boolean) => Offer} */
  const offer = (route, text, hint, enabled) => ({ route, text, hint, enabled, label: `${text} ${name}` });
  const running = state === "running";
  return [
    { ...offer("promote", "Master", "Hand the lease to it", running && !master), label: `Make ${name} master` },
    state === "frozen"
      ? offer("resume", "Resume", "kill -CONT", true)
      : offer("freeze", "Freeze", "kill -STOP", running),
    state === "stopped" ? offer("start", "Start", "roost server", true) : offer("kill", "Kill", "kill -9", true),
  ];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {ParentNode} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const root = add(document.body, "div", { hidden: true }).attachShadow({ mode: "open" });
add(root, "link", {
  rel: "stylesheet",
  href: "/demo/controls.css",
  onload: () => root.host.removeAttribute("hidden"),
});
const dock = add(add(root, "section", { ariaLabel: "Demo controls" }), "details", {
  open: (sessionStorage.getItem(CLOSED) ?? String(innerWidth < NARROW_PX)) !== "true",
  ontoggle: () => sessionStorage.setItem(CLOSED, String(!dock.open)),
});
add(dock, "summary", { textContent: "Demo controls" });
const list = add(dock, "ul");
const updateBackend = addBackendRow();
const trouble = add(dock, "p", { role: "status" });

/** @type {Map<string, (server: Process) => void>} */
const rows = new Map();

/**
 * Adds a row, and returns what updates it in place, so that focus stays where it is.
 * @param {Process} first
 * @returns {(server: Process) => void}
 */
function addRow(first) {
  const row = add(list, "li");
  const title = add(row, "div");
  add(title, "code", { textContent: first.name });
  const state = add(title, "small");
  const buttons = offers(first).map(() => add(row, "button", { type: "button" }));
  return (server) => {
    row.dataset["state"] = server.state;
    title.title = server.pid === null ? "" : `Process ${String(server.pid)}`;
    state.textContent = server.master && server.state === "running" ? "running, master" : server.state;
    offers(server).forEach(({ route, text, label, hint, enabled }, place) => {
      const button = buttons[place];
      if (button === undefined) return;
      if (button.textContent !== text) button.textContent = text;
      Object.assign(button, { className: route, ariaLabel: label, title: hint, disabled: !enabled });
      button.onclick = () => void act(`servers/${server.name}/${route}`);
    });
  };
}

/**
 * Adds the row of the service that the demo's checks probe.
 * @returns {(broken: boolean) => void}
 */
function addBackendRow() {
  const row = add(add(dock, "ul"), "li");
  const title = add(row, "div");
  add(title, "code", { textContent: "backend" });
  const state = add(title, "small");
  const button = add(row, "button", { type: "button", title: "Switch it between 200 and 503" });
  return (broken) => {
    const [route, text] = broken ? ["mend", "Mend"] : ["break", "Break"];
    row.dataset["state"] = broken ? "stopped" : "running";
    state.textContent = broken ? "broken" : "healthy";
    if (button.textContent !== text) button.textContent = text;
    Object.assign(button, { className: route, ariaLabel: `${text} backend` });
    button.onclick = () => void act(`backend/${route}`);
  };
}

/**
 * @param {string} route
 * @returns {Promise<unknown>}
 */
function read(route) {
  return fetch(`/demo/${route}`)
    .then((response) => response.json())
    .catch(() => null);
}

/**
 * @param {string} route
 * @returns {Promise<void>}
 */
async function act(route) {
  trouble.textContent = "";
  const response = await fetch(`/demo/${route}`, { method: "POST" }).catch(() => null);
  if (response?.ok === false) {
    /** @type {unknown} */
    const problem = await response.json();
    trouble.textContent = /** @type {{ detail: string }} */ (problem).detail;
  }
  await refresh();
}

/** @returns {Promise<void>} */
async function refresh() {
  const answers = await Promise.all([read("servers"), read("backend")]);
  const [servers, backend] = /** @type {[Process[] | null, { broken: boolean } | null]} */ (answers);
  if (backend !== null) updateBackend(backend.broken);
  if (list.inert !== (servers === null)) {
    list.inert = servers === null;
    trouble.textContent = list.inert ? "The demo has stopped." : "";
  }
  for (const server of servers ?? []) {
    const update = rows.get(server.name) ?? addRow(server);
    rows.set(server.name, update);
    update(server);
  }
  if ("noServer" in document.body.dataset && servers?.some(({ state }) => state === "running")) {
    location.reload();
  }
}

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
