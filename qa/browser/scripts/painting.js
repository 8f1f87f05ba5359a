// The page's half of sight.py, which pictures the window with and without a sign, and compares the two.
const LEAST_INK = 0.2; // of a line's height, that a word must fill. Less is the edge of a word that is cut off.

let signs = []; // of the latest search. sight.py names a part as [sign, part].
let probe = null; // under way

const partAt = ([sign, part]) => signs[sign].parts[part];

// The piece of a box that is in the window, or null. Its painted pixels must span `least` down and `narrowest` across.
function onScreen(box, { least, narrowest = 0, subject }) {
  const [x, y] = [Math.max(box.left, 0), Math.max(box.top, 0)];
  const [width, height] = [Math.min(box.right, innerWidth) - x, Math.min(box.bottom, innerHeight) - y];
  return width > 0 && height > 0 ? { x, y, width, height, least, narrowest, subject } : null;
}

function boxToProbe(part) {
  const drawer = ancestry(part.holder).find((e) => getComputedStyle(e).display !== "contents");
  if (!drawer || part.hindrance || !(part.mayBeClear || isVisible(drawer))) return null; // spares the pictures
  if (!part.word) {
    const subject = `${describe(drawer)} ${drawer.value} ${getComputedStyle(drawer).color} ${part.alter}`;
    return onScreen(part.place(), { least: 0, subject });
  }
  const line = part.range.getClientRects()[0]?.height ?? 0;
  if (line < SMALLEST_TEXT) return null;
  const hasLetters = /[\p{L}\p{N}]{2}|[a-zA-Z0-9]/u.test(part.word);
  // A word's first letter is not the word. A long one is known by its first few, as before an ellipsis.
  const { width } = part.place();
  const narrowest = hasLetters && width > 1.5 * line ? Math.min(width / 3, 2 * line) : 0;
  return onScreen(part.place(), { least: hasLetters ? line * LEAST_INK : 0, narrowest, subject: part.word });
}

// Only for a message, and for a target that moves too fast to be pictured twice. null: no cause shows in its styles.
function causeOfHiding(part) {
  if (part.hindrance) return part.hindrance;
  const chain = ancestry(part.holder);
  const styled = (test) => chain.findLast((e) => test(getComputedStyle(e), e));
  const name = (e) => (e === part.holder ? "it" : `${tagOf(e)}, which holds it,`);
  let culprit;
  if ((culprit = styled((style) => style.display === "none"))) return `${name(culprit)} is not displayed`;
  if ((culprit = styled((style) => style.opacity < 0.1))) return `${name(culprit)} is transparent`;
  if (getComputedStyle(part.holder).visibility !== "visible") return "its `visibility` hides it";
  if (!chain.find((e) => getComputedStyle(e).display !== "contents").checkVisibility()) return "it is folded away";
  const box = part.place();
  if (box.width <= 1 || box.height < (part.word ? SMALLEST_TEXT : 2)) return "it is too small to be seen";
  const middle = new DOMRect(box.x + box.width / 2, box.y + Math.min(box.height / 2, 20), 1, 1);
  const front = part.holder.getRootNode().elementFromPoint(middle.x, middle.y);
  if (front && (front === part.holder || part.holder.contains(front))) return null;
  const port = portsAround(part.holder).find((each) => !overlap(each.box(), middle));
  if (port?.isWindow) return "it is off the screen, where no scrolling reaches";
  if (port) return `${tagOf(port.scroller)} cuts it off`;
  if (!front || chain.includes(front)) return getComputedStyle(part.holder).pointerEvents === "none" ? null : "it is clipped or covered";
  return `${tagOf(front)} covers it`;
}

function listed(index, found, search) {
  const entries = found.map((sign) => ({
    id: signs.push(sign) - 1,
    parts: sign.parts.length,
    needs_all: !!sign.needsAll,
    label: sign.label ?? null,
    is_unhindered: !!search.moves && !causeOfHiding(sign.parts[0]),
  }));
  const { holder } = found[0].parts[0];
  const invitesClick = getComputedStyle(holder).cursor === "pointer" || !!holder.closest("label, summary");
  return { index, signs: entries, is_clear: !isVisible(holder), invites_click: invitesClick };
}

// Playwright types into and chooses from an inert element, which neither the pointer nor the keyboard reaches.
function hindranceTo(element) {
  if (!isVisible(element) && !element.labels) return null;
  const chain = ancestry(element);
  if (chain.some((e) => e.matches("dialog:modal"))) return null;
  if ([...roots].some((root) => root.querySelector("dialog:modal"))) return "an open dialog keeps it out of reach";
  return chain.some((e) => e.inert) ? "it is inert" : null;
}

function signsFor(element, search) {
  const hindrance = search.acts && hindranceTo(element);
  if (hindrance) return [{ parts: [{ ...boxPart(element), hindrance }] }];
  if (search.text) return findText(element, search).flatMap(signsOfText);
  const isEmpty = () => !(element.matches(FIELDS) ? element.value : tidy(allText(element, PLAIN)));
  if (search.text === "" && !isEmpty()) return [];
  if (!element.getClientRects().length && !element.labels && getComputedStyle(element).display !== "contents") {
    return search.explains ? [boxSign(element)] : [];
  }
  // Something may be dropped on a bare patch of the page.
  return [...signsOf(element), ...(search.mayBeBare ? [boxSign(element, () => inked(element))] : [])];
}

Object.assign(gates, {
  // The candidates: each of the elements, or with `anywhere` each match of the text in them.
  aim(elements, search) {
    signs = [];
    const found = elements.flatMap((element, index) =>
      search.anywhere
        ? findText(element, search).map((match) => [index, signsOfText(match)])
        : [[index, signsFor(element, search)]],
    );
    const candidates = found.filter(([, each]) => each.length).map(([index, each]) => listed(index, each, search));
    return { elements: elements.length, candidates };
  },

  aimAtPage: (search) => gates.aim([...document.children], search),

  // The boxes of the parts of these signs. One that overlaps an earlier sign waits for a probe of its own.
  beginProbe(ids) {
    gates.endProbe();
    if (ids.some((id) => !signs[id] || signs[id].parts.some((part) => part.isStale()))) return null;
    const taken = [];
    const boxes = ids.map((id) => {
      const own = signs[id].parts.map(boxToProbe);
      const rects = own.filter(Boolean).map(DOMRect.fromRect);
      if (rects.some((rect) => taken.some((other) => overlap(rect, other)))) return own.map(() => null);
      taken.push(...rects);
      return own;
    });
    if (!boxes[0].some(Boolean)) return { boxes };
    const parts = ids.flatMap((id, at) => signs[id].parts.filter((_, index) => boxes[at][index]));
    const scene = gates.scene();
    // What CSS moves stands still for the pictures.
    const running = scene ? [] : runningAnimations();
    const rates = running.map((animation) => animation.playbackRate);
    for (const animation of running) animation.playbackRate = 0;
    const resume = () => running.forEach((animation, index) => (animation.playbackRate = rates[index]));
    probe = { parts, places: JSON.stringify(parts.map((part) => part.place())), undos: [], resume };
    return { boxes, scene, view: gates.view() };
  },

  view: () => ({ x: visualViewport.offsetLeft, y: visualViewport.offsetTop, scale: visualViewport.scale }),

  alter() {
    if (probe) probe.undos = probe.parts.filter((part) => !part.isStale()).map((part) => part.alter());
  },

  // Whether the parts stayed where they were, and the page's scene.
  restore() {
    if (!probe) return { stayed: false };
    together(probe.undos.splice(0))();
    const stayed = !probe.parts.some((part) => part.isStale()) && probe.places === JSON.stringify(probe.parts.map((part) => part.place()));
    return { stayed, scene: gates.scene() };
  },

  endProbe() {
    if (probe) together([...probe.undos, probe.resume])();
    probe = null;
  },

  scrollToPart(address, align) {
    if (!signs[address[0]]) return null;
    const { holder, place } = partAt(address);
    const hasPlace = place().width > 0 && place().height > 0;
    return { moved: hasPlace && scrollToPlace(holder, place, align), box: place() };
  },

  // Scrolling or pointing may start it fading in.
  async fadeIn(address) {
    if (!hearsEvents || !signs[address[0]]) return;
    await gates.frame();
    const fades = ancestry(partAt(address).holder).flatMap((e) => e.getAnimations());
    const ending = fades.filter((a) => a.playState === "running" && Number.isFinite(lengthOf(a)));
    await atMost(SHORT_TIMER, Promise.allSettled(ending.map((a) => a.finished)));
  },

  causeOfHiding: (address) => (signs[address[0]] && !partAt(address).isStale() ? causeOfHiding(partAt(address)) : null),
});
