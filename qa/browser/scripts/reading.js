// The text of the page, and what messages say of its elements.
const UNREAD = "noscript, iframe, canvas, video, audio, title, desc, style, script, template";
const FIELDS = "input, textarea, select";
const PUSH_BUTTONS = ["submit", "button", "reset"];

// How much of the page a reading takes in. Whether a text is painted is asked afterwards: see painting.js.
const PLAIN = 0; // not what is transparent, or shrunk to a pixel for screen readers
const LAID_OUT = 1; // that too, since it may fade in when it is scrolled to
const EVERYTHING = 2; // also what is not displayed, to say why it is hidden

const isVisible = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
const drawn = (text) => text.replace(/\p{Default_Ignorable_Code_Point}/gu, "");
const tidy = (text) => drawn(text ?? "").replace(/\s+/g, " ").trim();
const isText = (node) => node.nodeType === Node.TEXT_NODE;

// The next box out, across slots and shadow roots.
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
const ancestry = (element) => (element ? [element, ...ancestry(parentOf(element))] : []);

function childrenOf(element, reach) {
  if (reach < EVERYTHING && element.matches("details:not([open])")) return element.querySelectorAll(":scope > summary");
  const slotted = element.assignedNodes?.();
  return slotted?.length ? slotted : (element.shadowRoot ?? element).childNodes;
}

function rangeOf(node, from, to) {
  const range = new Range();
  range.setStart(node, from);
  range.setEnd(node, to);
  return range;
}

// The `text` under `root`, in which a line break parts boxes, and the `pieces` that say where each stretch is from.
// Unlike `innerText`, it enters shadow roots. `held` says whether what a field holds is read.
function read(root, reach, held) {
  const reading = { text: "", pieces: [], skippedFaint: false };
  let isApart = false;

  function add(source, words) {
    if (!words) return;
    const last = reading.pieces.at(-1);
    if (last && isText(last.source) && isText(source)) isApart = standApart(last.source, source) ?? isApart;
    if (isApart) reading.text += "\n";
    isApart = false;
    reading.pieces.push({ source, start: reading.text.length, end: reading.text.length + words.length });
    reading.text += words.replace(/^ | $/g, "\n"); // a space between two nodes never groups a number's digits
  }

  function walk(element) {
    if (element.nodeType !== Node.ELEMENT_NODE || element.matches(UNREAD)) return;
    const style = getComputedStyle(element);
    if (reach < EVERYTHING && (style.display === "none" || style.contentVisibility === "hidden")) return;
    if (reach === PLAIN && isFaint(element, style)) return void (reading.skippedFaint = true);
    reading.skippedFaint ||= style.visibility !== "visible";
    const shows = reach > PLAIN || style.visibility === "visible";
    const isBox = !["inline", "contents"].includes(style.display) || element.matches(`br, text, ${FIELDS}`);
    isApart ||= isBox;
    if (element.matches(FIELDS)) {
      for (const value of shows ? valuesOf(element, held) : []) {
        add(element, value);
        isApart = true;
      }
    } else {
      for (const child of childrenOf(element, reach)) {
        if (!isText(child)) walk(child);
        else if (shows) add(child, child.data);
      }
    }
    isApart ||= isBox;
  }

  walk(root);
  return reading;
}

function isFaint(element, style) {
  const clips = style.overflow !== "visible" && !["inline", "contents"].includes(style.display);
  return style.opacity === "0" || (clips && element.offsetWidth <= 1 && element.offsetHeight <= 1);
}

const isOffered = (option) => ![option, option.closest("optgroup")].some((e) => e && getComputedStyle(e).display === "none");

function valuesOf(field, held) {
  if (PUSH_BUTTONS.includes(field.type)) return [field.value];
  if (["checkbox", "radio", "password", "hidden"].includes(field.type)) return [];
  if (field.type === "file") return held(field) ? [...field.files].map((file) => file.name) : [];
  const options = field.multiple || field.size > 1 ? field.options : field.selectedOptions;
  if (options) return [...options].filter((option) => option.selected || isOffered(option)).map((option) => option.text);
  return held(field) ? [field.value] : [];
}

const allText = (root, reach) => read(root, reach, () => true).text;

function tagOf(element) {
  const name = element.id ? `#${element.id}` : [...element.classList].slice(0, 2).map((c) => `.${c}`).join("");
  return `<${element.localName}${name}>`;
}

function describe(element) {
  const words = element.getAttribute("aria-label") ?? element.labels?.[0]?.innerText ?? element.innerText;
  return `${tagOf(element)} ${tidy(words)}`.trim();
}

Object.assign(gates, {
  legible() {
    const hints = everyElement().map((e) => e.getAttribute("placeholder") ?? "");
    return document.documentElement ? [allText(document.documentElement, LAID_OUT), ...hints].join(" ") : "";
  },

  fieldTexts: (fields) => fields.map((field) => `${valuesOf(field, () => true).join(" ")} ${field.placeholder ?? ""}`),

  shownText: (element) => tidy(read(element, PLAIN, () => false).text),
  textsApart: (elements) => elements.map((element) => allText(element, LAID_OUT)),
  heldValues: (elements) => elements.filter((e) => e.matches(FIELDS)).flatMap((field) => valuesOf(field, () => true)),

  // A mask covers a box, and a long word can stick out of its own. For each, how far up a box holds all of its text.
  spills: (elements) =>
    elements.map((element) => {
      const range = new Range();
      range.selectNodeContents(element);
      const text = range.getBoundingClientRect();
      const holds = (e) => {
        const { left, top, right, bottom } = e.getBoundingClientRect();
        const beyond = Math.max(left - text.left, text.right - right, top - text.top, text.bottom - bottom);
        return beyond < 4 || getComputedStyle(e).overflow !== "visible";
      };
      let up = 0;
      for (let e = element; text.width && e.parentElement && !holds(e); e = e.parentElement) up++;
      return up;
    }),

  isBlank: () =>
    !allText(document.documentElement, PLAIN).trim() &&
    !everyElement().some((e) => e.matches("img, svg, canvas, video, iframe, frame, embed, object, input, textarea, button") && isVisible(e)),

  candidates: (elements, indexes) =>
    indexes.map((index) => elements[index]).filter(Boolean).map((element) => {
      const row = element.parentElement?.closest("tr, li, section, article, nav, header, footer, dialog");
      const around = row ? ` in "${tidy(row.innerText)}"` : "";
      return {
        text: describe(element) + around,
        link: element.href ?? null,
        isLocked: element.matches(":disabled, [readonly]"),
        // A web component may bear the name of the control inside it.
        isWrapper: indexes.some((index) => elements[index]?.getRootNode().host === element),
      };
    }),

  texts() {
    const found = everyElement().filter(isVisible).flatMap((element) => [
      ...[...element.childNodes].filter(isText).map((node) => node.data),
      ...["aria-label", "placeholder", "alt", "data-testid"].map((name) => element.getAttribute(name)),
      element.matches("input[type=submit], input[type=button]") ? element.value : "",
    ]);
    return [...new Set(found.map(tidy).filter(Boolean))].slice(0, 2000);
  },

  value: ([element], attribute) =>
    attribute ? element.getAttribute(attribute)
      : element.matches(FIELDS) ? element.value : tidy(element.innerText),
  // null: it is nothing that can be ticked, or is half ticked.
  isChecked([element]) {
    const box = element.closest("label")?.control ?? element;
    if (["checkbox", "radio"].includes(box.type)) return box.indeterminate ? null : box.checked;
    return { true: true, false: false }[box.getAttribute("aria-checked")] ?? null;
  },
  hidesNoneOf: ([list], choices) =>
    choices.every((choice) => {
      const options = [...((list.control ?? list).options ?? [])].filter(({ value, label }) => [value, label].includes(choice));
      return !options.length || options.some(isOffered);
    }),
  isFocused: ([element]) => element.matches(":focus") || element.control?.matches(":focus") === true,
  paths: () => [location, ...document.links].filter((to) => to.origin === location.origin).map((to) => to.pathname),
  links: () => everyElement().filter((e) => e.matches("a[href]:not([download])")).map((a) => `${a.href}`),
});
