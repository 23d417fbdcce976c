// What the demo's dock and its guide are built from.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {ParentNode} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

/**
 * A shadow root that is in no document yet, and hidden until its style sheet has come.
 * @param {string} sheet
 * @returns {ShadowRoot}
 */
export function shadow(sheet) {
  const root = Object.assign(document.createElement("div"), { hidden: true }).attachShadow({ mode: "open" });
  add(root, "link", { rel: "stylesheet", href: `/demo/${sheet}`, onload: () => root.host.removeAttribute("hidden") });
  return root;
}
