// Numbers for people, and elements whose strings can only ever be text.

export function duration(seconds) {
  if (seconds === null) return "unknown";
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  const pair = (large, unit, small, smallUnit) =>
    `${Math.floor(large)} ${unit}` + (small >= 1 ? ` ${Math.floor(small)} ${smallUnit}` : "");
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return pair(whole / 60, "min", whole % 60, "s");
  if (whole < 86400) return pair(whole / 3600, "h", (whole / 60) % 60, "min");
  return pair(whole / 86400, "d", (whole / 3600) % 24, "h");
}

export const count = new Intl.NumberFormat("en").format;
export const rough = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// In powers of 1024, as in the settings.
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

// Children may be nodes, strings or arrays of them; those that are falsy are left out.
const maker = (namespace) => (tag, attributes, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter(Boolean));
  return element;
};
export const html = maker("http://www.w3.org/1999/xhtml");
export const svg = maker("http://www.w3.org/2000/svg");

// Gives `parent` these children by changing only what differs, so that focus and selections last.
export function patch(parent, ...children) {
  const wanted = html("div", {}, ...children).childNodes;
  const length = wanted.length;
  [...wanted].forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(node);
    } else if (old.nodeName !== node.nodeName || node.nodeType === Node.TEXT_NODE) {
      if (!old.isEqualNode(node)) old.replaceWith(node);
    } else if (!old.isEqualNode(node)) {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) old.setAttribute(name, value);
      patch(old, [...node.childNodes]);
    }
  });
  while (parent.childNodes.length > length) parent.lastChild.remove();
}
