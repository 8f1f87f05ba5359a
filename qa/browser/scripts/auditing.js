// axe and the overflow check. `evaluateAxe` holds axe-core, unparsed until it is needed.
const TAGS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];
// Without `preload`, axe makes no request of its own.
const OPTIONS = { runOnly: TAGS, resultTypes: ["violations"], preload: false };
const ROWS = "li, tr, article, option, [role=row], [role=listitem], [role=option]";
const ROW_TEXTS = 6;
const LINKED = "a[href]:not([href^='#']), img[src]";

let axe;

function boxOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + scrollX, y + scrollY, width, height].map(Math.round);
}

const holderOf = (element) => element.parentElement ?? element.parentNode.host;

// Gives an element's place among the siblings of its tag. The order of rows is data, so they all have the first place,
// and a row also has its number among its `rows`.
function placer() {
  const places = new Map();
  return function placeOf(element) {
    if (places.has(element)) return places.get(element);
    const siblings = [...element.parentNode.childNodes].filter((e) => e.localName === element.localName);
    const looks = new Map();
    for (const { classList: [look] } of siblings) looks.set(look, (looks.get(look) ?? 0) + 1);
    const isCard = (e) => e.childElementCount && e.classList[0] && looks.get(e.classList[0]) > 1 && e.localName !== "td";
    const rows = siblings.filter((e) => !e.closest("nav") && (e.matches(ROWS) || isCard(e)));
    siblings.forEach((e, index) => places.set(e, { place: index + 1 }));
    rows.forEach((e, row) => places.set(e, { place: 1, rows, row }));
    return places.get(element);
  };
}

// Gives an element's peers: itself, and those at the same place in the other rows of the lists around it.
function peerFinder(placeOf) {
  const top = [document.documentElement];
  const groupsBelow = new Map();
  const stepTo = (element) => `${element.localName}:${placeOf(element).place}`;

  function groupChildren(holders) {
    const groups = new Map();
    for (const holder of holders) {
      for (const child of [...holder.childNodes, ...(holder.shadowRoot?.childNodes ?? [])]) {
        if (child.nodeType !== Node.ELEMENT_NODE) continue;
        if (!groups.has(stepTo(child))) groups.set(stepTo(child), []);
        groups.get(stepTo(child)).push(child);
      }
    }
    return groups;
  }

  return function peersOf(element) {
    if (!holderOf(element)) return top;
    const holders = peersOf(holderOf(element));
    if (!groupsBelow.has(holders)) groupsBelow.set(holders, groupChildren(holders));
    return groupsBelow.get(holders).get(stepTo(element));
  };
}

// Gives an element's first text, or else where its first link or image points, or else that of the element around it.
function textFinder() {
  const known = new Map();
  function firstAddress(element) {
    const linked = element.matches(LINKED) ? element : element.querySelector(LINKED);
    const address = linked && (linked.href || linked.src);
    return typeof address === "string" && address.startsWith(location.origin) ? new URL(address).pathname : "";
  }
  return function textNear(element) {
    if (!element) return "";
    // What is not in the body says nothing itself. The body's first text tells which layout the page has.
    if (element.matches("html, head, head *")) return document.body ? (firstTexts(document.body)[0] ?? "") : "";
    if (!known.has(element)) known.set(element, firstTexts(element)[0] || firstAddress(element) || textNear(holderOf(element)));
    return known.get(element);
  };
}

// Each element with its ancestors, their places, and the lists that they are rows of.
function survey(elements) {
  const placeOf = placer();
  const peersOf = peerFinder(placeOf);
  const listNumbers = new Map();

  function lineage(element) {
    if (!element) return [];
    const { place, rows, row } = placeOf(element);
    if (rows && !listNumbers.has(rows)) listNumbers.set(rows, listNumbers.size);
    const inList = rows ? { list: listNumbers.get(rows), row } : {};
    const names = Object.fromEntries(["data-testid", "id", "name", "role"].map((name) => [name, element.getAttribute(name)]));
    const above = holderOf(element)?.matches("html, body") ? [] : lineage(holderOf(element));
    return [{ tag: element.localName, place, ...inList, ...names }, ...above];
  }

  // A fault of the whole page has no place to mark, and nor has an element that no scrolling reaches.
  const { scrollHeight } = document.scrollingElement ?? document.documentElement;
  const boxes = elements
    .map((e) => (e && !e.matches("html, body") ? boxOf(e) : null))
    .map((box) => (box && box[1] + box[3] >= 0 && box[1] < scrollHeight ? box : null));
  const lineages = elements.map(lineage);
  return {
    lineages,
    boxes,
    lists: [...listNumbers.keys()].map((rows) => rows.map(firstTexts)),
    peers: elements.map((element) => (element ? peersOf(element).length : 0)),
    texts: elements.map(textFinder()),
  };
}

// A long text is left out and not cut, since part of a secret would not be known for one.
function firstTexts(row) {
  const texts = [];
  const walker = document.createTreeWalker(row.shadowRoot ?? row, NodeFilter.SHOW_TEXT);
  while (texts.length < ROW_TEXTS && walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (data.trim() && data.length < 1000 && !parentElement?.matches("script, style, textarea, select *")) texts.push(tidy(data));
  }
  return texts;
}

function overflow() {
  const root = document.documentElement;
  const width = root.clientWidth;
  const excess = (document.scrollingElement ?? root).scrollWidth - width;
  const own = getComputedStyle(root).overflowX;
  const scrolling = own === "visible" && document.body ? getComputedStyle(document.body).overflowX : own;
  if (excess <= 1 || ["hidden", "clip"].includes(scrolling)) return null;
  const isClipped = (e) =>
    e && e !== document.body && (getComputedStyle(e).overflowX !== "visible" || isClipped(e.parentElement));
  const sticksOut = (e) => {
    const [x, , wide] = boxOf(e);
    return wide > 0 && (getComputedStyle(root).direction === "rtl" ? x < -1 : x + wide > width + 1);
  };
  const free = everyElement().filter((e) => e !== root && !isClipped(e.parentElement));
  const out = new Set(free.filter(sticksOut));
  const outermost = [...out].filter((e) => !out.has(e.parentElement));
  const culprit = outermost[0] ?? free.findLast((e) => e.clientWidth && e.scrollWidth > width) ?? root;
  return { excess, element: describe(culprit), survey: survey(outermost.length ? outermost : [culprit]) };
}

function loadAxe() {
  if (axe) return axe;
  const module = { exports: {} };
  const theirs = Object.getOwnPropertyDescriptor(window, "axe");
  // axe yields with zero timers, which never fire in a sandbox without scripts.
  const soon = (handler, delay) => (delay ? later(handler, delay) : void Promise.resolve().then(handler));
  evaluateAxe.call(window, soon, module);
  axe = window.axe;
  delete window.axe;
  if (theirs) Object.defineProperty(window, "axe", theirs);
  rememberColours(axe.commons.color.Color.prototype);
  return axe;
}

// axe parses the same few colours again for each layer behind each text, which is a fifth of its time.
function rememberColours(colour) {
  const { parseString } = colour;
  const known = new Map();
  colour.parseString = function (text) {
    if (known.has(text)) return Object.assign(this, known.get(text));
    const { r, g, b, alpha } = parseString.call(this, text);
    known.set(text, { r, g, b, alpha });
    return this;
  };
}

// A target has a selector for each frame on the way, and a list of them where it enters shadow roots.
function summary({ id, impact, help, nodes }) {
  const targets = nodes.map((node) => node.target);
  const elements = targets.map(([outermost]) => axe.utils.shadowSelect(outermost));
  const reasons = nodes.map((node) => node.failureSummary?.split("\n")[1]?.trim() ?? ""); // below a heading
  return { id, impact, help, targets, survey: survey(elements), reasons };
}

// A misspelt name would leave its rule on, and nothing would say why.
function optionsWithout({ disable }) {
  if (!disable.length) return OPTIONS;
  const known = loadAxe().getRules().map((rule) => rule.ruleId);
  const unknown = disable.find((name) => !known.includes(name));
  if (unknown) throw new Error(`qa.a11y_disable: axe has no rule ${unknown}; copy the name from a finding`);
  return { ...OPTIONS, rules: Object.fromEntries(disable.map((name) => [name, { enabled: false }])) };
}

// `context` is what axe gave for a frame, or null for the page itself.
function contextWithout(context, { exclude }) {
  if (!exclude.length) return context ?? document;
  for (const selector of exclude) {
    try {
      document.querySelector(selector);
    } catch {
      throw new Error(`qa.a11y_exclude: ${selector} is not a CSS selector`);
    }
  }
  return { ...context, exclude: [...(context?.exclude ?? []), ...exclude.map((selector) => [selector])] };
}

const runAxe = (leftOut) => loadAxe().run(contextWithout(null, leftOut), { ...optionsWithout(leftOut), iframes: false });
const auditOf = (violations) => ({ violations, overflow: overflow(), scroll: [scrollX, scrollY] });

Object.assign(gates, {
  audit: (partials, leftOut) =>
    asAnimationsEnd(async () => {
      const results = partials
        ? await loadAxe().finishRun(partials.map((text) => JSON.parse(text)), optionsWithout(leftOut))
        : await runAxe(leftOut);
      return auditOf(results.violations.map(summary));
    }),
  survey: (selectors) => survey(selectors.map(gates.select)),
  frames: (context, leftOut) => loadAxe().utils.getFrameContexts(contextWithout(context, leftOut), OPTIONS),
  select: (selector) => loadAxe().utils.shadowSelect(selector),
  partial: (context, leftOut) =>
    asAnimationsEnd(() => loadAxe().runPartial(contextWithout(context, leftOut), optionsWithout(leftOut))).then(JSON.stringify),
});
