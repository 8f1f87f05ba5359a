// The page's half of known_audits.py: all that axe reads of a page, so that the same page need not be audited again.
// The outline holds its nodes, their states and their boxes. Of its styles, there are too many to take all, so an audit
// notes those that axe asks for. If they too are the same on another page, axe would take the same course there.
const OUTLINED_AXE = /^4\.12\./; // the versions whose reading of a page the outline was checked against
const MOST_OUTLINED = 20000; // elements

let outlined = null; // the outline that the runner was last given

// Each zone has an app on a port of its own. axe only asks whether a link leads to the page that it is on.
const withoutOrigin = (text) => (location.origin === "null" ? text : text.replaceAll(location.origin, "\0"));
const edges = ({ x, y, width, height }) => [x, y, width, height];

// axe never reads these values, and they differ on each visit or are secret: CSRF tokens and passwords.
function unreadAttribute(element) {
  if (element.matches("input[type=hidden i], input[type=password i]")) return "value";
  return element.matches("meta:not([http-equiv], [name=viewport i])") ? "content" : null;
}

function outlineOf(node, places, range) {
  if (isText(node)) {
    range.selectNodeContents(node);
    const boxes = /[^ \t\n]/.test(node.data) ? [...range.getClientRects()].map(edges) : [];
    return [node.data, boxes, places.get(node.assignedSlot)];
  }
  const children = [...node.childNodes].map((child) => outlineOf(child, places, range));
  if (node.nodeType !== Node.ELEMENT_NODE) return [node.nodeType, node.nodeName, node.publicId, node.systemId, children];
  const unread = unreadAttribute(node);
  return [
    [node.namespaceURI, node.nodeName, places.get(node.assignedSlot)],
    [...node.attributes].map(({ name, value }) => [name, name === unread ? !!value : value]),
    [unread === "value" ? !!node.value : node.value, node.checked, node.indeterminate, node.selected].map(plain),
    [node.type, node.multiple, node.href, !!node.onfocus, node.localName === "a" && node.innerText].map(plain),
    [edges(node.getBoundingClientRect()), [...node.getClientRects()].map(edges), node.offsetWidth, node.offsetHeight],
    [node.clientWidth, node.clientHeight, node.scrollWidth, node.scrollHeight, node.scrollLeft, node.scrollTop],
    node.shadowRoot && outlineOf(node.shadowRoot, places, range),
    children,
  ];
}

// A custom element may keep any object under such a name.
const plain = (value) => (Object(value) === value ? typeof value : value);

// null: axe reads more of this page than an outline holds, or the page does not stand still.
function outline({ exclude }) {
  const elements = everyElement();
  if (elements.length > MOST_OUTLINED || elements.some((e) => e.matches("iframe, frame, object, embed, audio, video"))) return null;
  if (runningAnimations().length) return null;
  const places = new Map(elements.map((element, index) => [element, index]));
  const fonts = [...document.fonts].map(({ family, weight, style, status }) => [family, weight, style, status]);
  const view = [innerWidth, innerHeight, scrollX, scrollY, devicePixelRatio];
  try {
    const excluded = exclude.map((selector) => [...document.querySelectorAll(selector)].map((e) => places.get(e)));
    const nodes = outlineOf(document, places, new Range());
    return withoutOrigin(JSON.stringify([location.href, document.contentType, view, fonts, excluded, nodes]));
  } catch {
    return null; // such as a bad selector, which the audit itself reports
  }
}

const isAsOutlined = (leftOut) => outlined !== null && outline(leftOut) === outlined;

// A question is `PSEUDO NAME` for `getPropertyValue(NAME)`, or `PSEUDO .NAME` for a member of the style.
function styleAnswer(style, name) {
  return withoutOrigin(String(name.startsWith(".") ? style[name.slice(1)] : style.getPropertyValue(name)));
}

// Runs axe. `styles` has, for each question and answer, the elements. It is null if axe did what cannot be asked again.
async function notingStyles(run) {
  const places = new Map(everyElement().map((element, index) => [element, index]));
  const noted = new Map();
  let isRepeatable = true;
  const { getComputedStyle: styleOf } = window;

  function noting(element, pseudo) {
    const style = styleOf(element, pseudo);
    if (!places.has(element)) isRepeatable = false;
    function note(name, value) {
      const entry = `${pseudo ?? ""} ${name} ${value}`;
      if (!noted.has(entry)) noted.set(entry, new Set());
      noted.get(entry).add(places.get(element));
      return value;
    }
    const getPropertyValue = (name) => note(name, style.getPropertyValue(name));
    function member(name) {
      if (typeof style[name] !== "function") return note(`.${String(name)}`, style[name]);
      isRepeatable = false;
      return style[name].bind(style);
    }
    return new Proxy(style, { get: (_, name) => (name === "getPropertyValue" ? getPropertyValue : member(name)) });
  }

  // What lies at a point depends on more than the outline. axe asks so where a dialog may be open.
  const hitTests = [Document.prototype, ShadowRoot.prototype].map((kind) => [kind, kind.elementsFromPoint]);
  for (const [kind, test] of hitTests) {
    kind.elementsFromPoint = function (...point) {
      isRepeatable = false;
      return test.apply(this, point);
    };
  }
  window.getComputedStyle = noting;
  try {
    const results = await run();
    return { results, styles: isRepeatable ? [...noted].map(([entry, indexes]) => [withoutOrigin(entry), [...indexes]]) : null };
  } finally {
    window.getComputedStyle = styleOf;
    for (const [kind, test] of hitTests) kind.elementsFromPoint = test;
  }
}

function hasStyles(elements, styles) {
  const computed = new Map();
  return styles.every(([entry, indexes]) => {
    const [pseudo, name] = entry.split(" ", 2);
    const answer = entry.slice(pseudo.length + name.length + 2);
    if (!computed.has(pseudo)) computed.set(pseudo, []);
    const known = computed.get(pseudo);
    return indexes.every((index) => styleAnswer((known[index] ??= getComputedStyle(elements[index], pseudo || null)), name) === answer);
  });
}

Object.assign(gates, {
  outline: (leftOut) => (outlined = outline(leftOut)),

  // An audit, with a `memo` if it is of the page as it was outlined.
  async auditNoting(leftOut) {
    if (!OUTLINED_AXE.test(loadAxe().version)) return gates.audit(null, leftOut);
    const { results, styles } = await notingStyles(() => runAxe(leftOut));
    const violations = results.violations.map(summary);
    const elements = everyElement();
    const places = violations.map(({ targets }) => targets.map(([selector]) => elements.indexOf(gates.select(selector))));
    const isSound = styles && !places.flat().includes(-1) && isAsOutlined(leftOut);
    const kept = violations.map(({ survey, ...violation }, index) => ({ ...violation, places: places[index] }));
    return { ...auditOf(violations), memo: isSound ? JSON.stringify({ styles, violations: kept }) : null };
  },

  // The audit that one of the memos holds, if the page is still as it was outlined and has that memo's styles.
  recall(memos, leftOut) {
    if (!isAsOutlined(leftOut)) return null;
    const elements = everyElement();
    const memo = memos.map((text) => JSON.parse(text)).find(({ styles }) => hasStyles(elements, styles));
    const placed = ({ places, ...violation }) => ({ ...violation, survey: survey(places.map((index) => elements[index])) });
    return memo ? auditOf(memo.violations.map(placed)) : null;
  },
});
