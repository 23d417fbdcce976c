// Keeps an unattended wall running. It greys a page that has stopped, and reloads one that is out of date.

const SILENT_MS = 5_000;
const BROKEN_MS = 60_000;
const ASK_MS = 5_000;

const root = document.documentElement;
const ownBuild = document.querySelector("meta[name=build]").content;
let heard;
let heardAt = performance.now();
let soundAt = heardAt;

setInterval(() => {
  const now = performance.now();
  const latest = document.querySelector(".wall")?.dataset.heard;
  // A hidden page does no work, so its silence means nothing.
  if (latest !== heard || document.hidden) [heard, heardAt] = [latest, now];
  const isSilent = now - heardAt > SILENT_MS;
  root.toggleAttribute("data-silent", isSilent);
  // An alert in the page itself stands in the place of an answer that could not be read.
  if (!isSilent && !document.querySelector(".wall main [role=alert]")) soundAt = now;
}, 1_000);

async function ask(path) {
  try {
    const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(ASK_MS) });
    return response.ok ? await response.text() : undefined;
  } catch {
    return undefined;
  }
}

let buildBefore = ownBuild;
setInterval(async () => {
  if (document.hidden) return;
  const build = await ask("/assets/build");
  // During an upgrade, two builds can take turns behind one host name, so one answer is not enough.
  const isUpgraded = build !== ownBuild && build === buildBefore;
  buildBefore = build;
  const isBroken = performance.now() - soundAt > BROKEN_MS;
  // A reload that no server answers would leave the browser's error page, which never recovers.
  if (build && (isUpgraded || isBroken) && (await ask("/api/v1/status"))) location.reload();
}, ASK_MS);
