// Elements are only ever built here, from nodes and strings, so no text in a report becomes markup.

const SVG = "http://www.w3.org/2000/svg";
const LONG_TEXT = 1200;
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const byId = (id) => document.getElementById(id);
const present = (child) => child !== null && child !== undefined && child !== false && child !== "";

function visible(text) {
  const spelt = (char) => "\\u" + char.charCodeAt(0).toString(16).padStart(4, "0");
  return String(text).replace(/\x1b\[[0-9;]*m/g, "").replaceAll("\r\n", "\n").replace(UNSEEN, spelt);
}

function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(present)) {
    fragment.append(child instanceof Node ? child : visible(child));
  }
  element.replaceChildren(fragment);
  return element;
}

function dress(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes.filter(present));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.assign(element.style, value);
    else if (present(value)) element.setAttribute(name, visible(value));
  }
  return fill(element, children);
}

/** `html("p.note", {title: "optional attributes"}, "text", child)`. Functions are event listeners. */
function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return dress(document.createElement(tag), classes, attributes, rest);
}

function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElementNS(SVG, tag), classes, attributes, children);
}

const ICONS = {
  passed: "M5 12.5l4.5 4.5L19 7.5",
  failed: "M7 7l10 10M17 7L7 17",
  stale: "M18.5 9A7 7 0 1 0 19 13M19 4.5V9h-4.5",
  error: "M12 5.5v8M12 18v.5",
  skipped: "M7 12h10",
};

function icon(status) {
  const attributes = { viewBox: "0 0 24 24", role: "img", "aria-label": status };
  return svg(`svg.icon.${status}`, attributes, svg("path", { d: ICONS[status] }));
}

const badge = (status, label = status) => html(`span.badge.${status}`, label);

function card(title, caption, ...body) {
  return html("div.card", html("h2", title), caption && html("p.caption", caption), body);
}

/** Text that starts cut short when it is long, with a button for the rest. */
function foldable(selector, text) {
  if (text.length <= LONG_TEXT) return html(selector, text);
  const unfold = () => Object.assign(fill(element, text), { tabIndex: -1 }).focus();
  const label = `Show all ${number(text.length)} characters`;
  const element = html(selector, text.slice(0, LONG_TEXT), "… ", html("button.link", { click: unfold }, label));
  return element;
}

/** The first `most` items, with a button for the rest. */
function firstFew(items, most, draw) {
  const drawn = items.slice(0, most).map(draw);
  if (items.length <= most) return drawn;
  const reveal = () => {
    const rest = firstFew(items.slice(most), most * 10, (item, at) => draw(item, at + most));
    more.before(...rest);
    more.remove();
    Object.assign(rest[0], { tabIndex: -1 }).focus();
  };
  const more = html("button.link.more", { click: reveal }, `Show ${number(items.length - most)} more`);
  return [...drawn, more];
}

/** A line, with what sets it apart from the other line marked. */
function marked(line, other) {
  const [own, others] = [line, other].map((text) => text.slice(1).split(/\b/));
  let [head, tail] = [0, 0];
  const shortest = Math.min(own.length, others.length);
  while (head < shortest && own[head] === others[head]) head += 1;
  while (head + tail < shortest && own.at(-1 - tail) === others.at(-1 - tail)) tail += 1;
  const text = (from, to) => own.slice(from, to).join("");
  return [line[0], text(0, head), html("mark", text(head, own.length - tail)), text(own.length - tail)];
}

function diff(lines) {
  const draw = (line, at) => {
    const sides = { "-": ["removed", lines[at + 1], "+"], "+": ["added", lines[at - 1], "-"] };
    const [tone = "", other, sign] = sides[line[0]] ?? [];
    return html(`div.${tone}`, other?.startsWith(sign) ? marked(line, other) : line || " ");
  };
  return html("div.diff", firstFew(lines, 40, draw));
}

function command(text) {
  const code = html("code", text);
  const copy = async (event) => {
    getSelection().selectAllChildren(code);
    const button = event.currentTarget;
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
  };
  return html("div.command", code, html("button.link", { click: copy }, "Copy"));
}

const NUMBER = new Intl.NumberFormat("en-US");
const number = (value) => NUMBER.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function percent(rate) {
  const value = rate > 0 && rate < 1 ? Math.min(Math.max(rate * 100, 0.1), 99.9) : rate * 100;
  // Python rounds x.25 down, and the page must agree with the other reports.
  return `${Number((value % 1 === 0.25 ? value - 0.01 : value).toFixed(1))}%`;
}

function dollars(amount) {
  return "$" + amount.toFixed(amount === 0 || amount >= 0.1 ? 2 : amount >= 0.001 ? 4 : 6);
}

const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
