// Builds elements. Strings only ever become text nodes or attribute values, so no name can become markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A string is the class.
 * @param {Child[]} children
 */
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  if (typeof attributes === "string") node.className = attributes;
  else for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, ...children);
  return node;
}

/** @param {Element} node @param {Child[]} children */
function fill(node, ...children) {
  node.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/** @param {string | Record<string, string>} attributes @param {() => void} act @param {Child[]} children */
function button(attributes, act, ...children) {
  const node = element("button", attributes, ...children);
  node.addEventListener("click", act);
  return node;
}

/**
 * A name from the recording, cut short or wrapped if need be, and unable to turn the direction of the text around it.
 * @param {string} name
 */
function named(name) {
  return element("bdi", { class: "name", title: name }, name || "(unnamed)");
}

/** @param {string} colour The name of a CSS variable. */
function swatch(colour) {
  return element("span", { class: "swatch", style: `background: var(--${colour})` });
}

/** @param {string} id @param {string} title @param {Child[]} children */
function card(id, title, ...children) {
  return element("section", { id, class: "card" }, element("h2", {}, title), ...children);
}

/** @param {string} text */
function emptyState(text) {
  return element("p", "empty", text);
}

/** @param {number} share @param {string} colour */
function meter(share, colour) {
  const bar = element("span", { style: `width: ${100 * Math.max(0, share)}%; background: var(--${colour})` });
  return element("span", "meter", bar);
}

/** @typedef {{label: string, ns: number, colour: string, hint?: string}} Part */

/** A bar of the parts of a time, and its key. @param {Part[]} parts */
function breakdown(parts) {
  const shown = parts.filter((part) => part.ns > 0);
  const total = shown.reduce((sum, part) => sum + part.ns, 0);
  const segments = shown.map(({ ns, colour }) =>
    element("span", { style: `flex-grow: ${(1000 * ns) / total}; background: var(--${colour})` }),
  );
  const keys = shown.map(({ label, ns, colour, hint = "" }) =>
    element(
      "li",
      { title: hint },
      swatch(colour),
      `${label} `,
      element("b", {}, formatTime(ns)),
      " ",
      element("span", "muted", formatShare(ns / total)),
    ),
  );
  return element("div", "breakdown", element("div", "bar", ...segments), element("ul", "key", ...keys));
}

/** @typedef {[term: string, value: Child]} Fact */

/** Those without a value are left out. @param {Fact[]} entries */
function facts(entries) {
  const nodes = entries.flatMap(([term, value]) =>
    value ? [element("dt", {}, term), element("dd", {}, value)] : [],
  );
  return element("dl", "facts", ...nodes);
}
