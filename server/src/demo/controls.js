// The demo's dock: one row a server process, with buttons that send it real signals.
// It lives in a shadow root outside the console, so it works while no server does.

import { add, shadow } from "./parts.js";

/** @typedef {"starting" | "running" | "frozen" | "stopped"} State */
/** @typedef {{ name: string, state: State, pid: number | null, master: boolean }} Process */
/** @typedef {{ cut: boolean, here: string, sites: { name: string, port: number }[] }} Link */
/** @typedef {{ label: string | null, cut: boolean }} DataCentre */
/** @typedef {{ route: string, text: string, label: string, hint: string, enabled: boolean }} Offer */

const POLL_MS = 400;
/** On a screen narrower than this, the open dock would take a third of the window. */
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

const root = shadow("controls.css");
document.body.append(root.host);
const strip = add(root, "section", { ariaLabel: "Demo controls" });
const dock = add(strip, "details", {
  open: (sessionStorage.getItem(CLOSED) ?? String(innerWidth < NARROW_PX)) !== "true",
  ontoggle: () => sessionStorage.setItem(CLOSED, String(!dock.open)),
});
const summary = add(dock, "summary", { textContent: "Demo controls" });
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--dock", `${String(strip.offsetHeight)}px`);
}).observe(strip);
// By the second click of a double click, Kill has become Start.
strip.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1) event.stopPropagation();
  },
  { capture: true },
);
const list = add(dock, "ul");
const switches = add(dock, "ul");
const updateBackend = addSwitchRow("backend", "Switch it between 200 and 503", {
  whole: "healthy",
  faulty: "broken",
  spoil: "Break",
});
/** @type {((cut: boolean) => void) | undefined} */
let updateLink;
/** @type {((cut: boolean) => void) | undefined} */
let updateDataCentre;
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
 * Adds the row of something that is either whole or not, with the button that switches it.
 * @param {string} name
 * @param {string} hint
 * @param {Record<"whole" | "faulty" | "spoil", string>} words
 * @param {string} [route]
 * @returns {(faulty: boolean) => void}
 */
function addSwitchRow(name, hint, words, route = name) {
  const row = add(switches, "li");
  const title = add(row, "div");
  add(title, "code", { textContent: name });
  const state = add(title, "small");
  const button = add(row, "button", { type: "button", title: hint });
  return (faulty) => {
    const text = faulty ? "Mend" : words.spoil;
    row.dataset["state"] = faulty ? "stopped" : "running";
    state.textContent = faulty ? words.faulty : words.whole;
    if (button.textContent !== text) button.textContent = text;
    Object.assign(button, { className: faulty ? "mend" : "break", ariaLabel: `${text} ${name}` });
    button.onclick = () => void act(`${route}/${text.toLowerCase()}`);
  };
}

/**
 * With several sites, adds the row of their link, and the way to each of the others.
 * @param {Link} first
 * @returns {(cut: boolean) => void}
 */
function addLinkRows({ here, sites }) {
  if (sites.length === 1) return () => undefined;
  summary.textContent = `Demo controls: ${here}`;
  const update = addSwitchRow("link", "Stop or resume replication", { whole: "up", faulty: "cut", spoil: "Cut" });
  const others = add(switches, "li");
  for (const { name, port } of sites.filter(({ name }) => name !== here)) {
    const href = `//${location.hostname}:${String(port)}/sites`;
    add(others, "a", { href, target: `roost-${name}`, textContent: `Open ${name}` });
  }
  return update;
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
  const answers = await Promise.all([read("servers"), read("backend"), read("link"), read("dc")]);
  const [servers, backend, link, dc] =
    /** @type {[Process[] | null, { broken: boolean } | null, Link | null, DataCentre | null]} */ (answers);
  if (typeof dc?.label === "string") {
    const words = { whole: "connected", faulty: "cut off", spoil: "Cut" };
    (updateDataCentre ??= addSwitchRow(dc.label, "Freeze or resume its agents", words, "dc"))(dc.cut);
  }
  if (link !== null) (updateLink ??= addLinkRows(link))(link.cut);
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
