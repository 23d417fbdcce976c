// Three things to try, at the top of the demo's overview. Each is ticked once the cloud has recorded it.

import { add, shadow } from "./parts.js";

const POLL_MS = 1000;
const DISMISSED = "roost-demo-guide-dismissed";

const STEPS = [
  { kind: "members_moved", href: "/groups", title: "Drag", text: "Drag a few agents into the other affinity group." },
  {
    kind: "maintenance_started",
    href: "/topology",
    title: "Maintenance",
    text: "Click Maintenance on a server, and watch its agents leave.",
  },
  {
    kind: "server_down",
    href: "/master-state",
    title: "Kill",
    text: "Kill the master from the controls at the foot of the window.",
  },
];

const root = shadow("guide.css");
const guide = add(root, "section", { ariaLabel: "Try it" });
const header = add(guide, "header");
add(header, "h2", { textContent: "Try it" });
add(header, "p", { textContent: "These servers and agents really run, on this machine." });
add(header, "button", {
  type: "button",
  textContent: "Dismiss",
  onclick: () => {
    sessionStorage.setItem(DISMISSED, "true");
    root.host.remove();
  },
});
const list = add(guide, "ol");
const items = STEPS.map(({ kind, href, title, text }) => {
  const item = add(list, "li");
  add(item, "a", { href, textContent: title });
  const done = add(item, "small");
  add(item, "p", { textContent: text });
  return { kind, done };
});

/**
 * @param {string} kind
 * @returns {Promise<boolean>}
 */
async function hasHappened(kind) {
  const response = await fetch(`/api/v1/events?q=kind:${kind}&limit=0`).catch(() => null);
  /** @type {unknown} */
  const page = response?.ok ? await response.json() : { total: 0 };
  return /** @type {{ total: number }} */ (page).total > 0;
}

/** The console replaces its markup when its wasm starts, and only then says "Live". */
function place() {
  const isLive = document.querySelector('[aria-label="Connection"]')?.textContent === "Live";
  if (location.pathname !== "/" || sessionStorage.getItem(DISMISSED)) root.host.remove();
  else if (isLive && !root.host.isConnected) document.querySelector("main")?.prepend(root.host);
}

new MutationObserver(place).observe(document.body, { childList: true, characterData: true, subtree: true });
for (;;) {
  place();
  for (const { kind, done } of root.host.isConnected ? items : []) {
    if (!done.textContent && (await hasHappened(kind))) done.textContent = "done";
  }
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
