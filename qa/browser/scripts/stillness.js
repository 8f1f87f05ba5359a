// Whether the last picture is still true of the page. In doubt it is not, and another is taken.
const OPAQUE = "canvas, video, audio, iframe, frame, embed, object, marquee, progress, animate, animateTransform, animateMotion, set";
const STIRRING = ["pointerover", "pointerdown", "pointerup", "keydown", "input", "focusin", "focusout", "selectionchange", "toggle", "resize", "load"];

let pictured = null;
let scenes = 0; // how many there have been

function stir() {
  pictured = null;
  mutations.disconnect();
  loads.disconnect();
}

const mutations = new MutationObserver(stir);
const loads = new PerformanceObserver(stir);
for (const type of STIRRING) listen(type, stir);

// What a script can change with no event and no change of a node. null: the page may draw what we cannot follow.
function scene() {
  const elements = everyElement();
  const mayHideRoot = (e) => e.localName.includes("-") && !e.shadowRoot && customElements.get(e.localName);
  if (elements.some((e) => e.matches(OPAQUE) || mayHideRoot(e))) return null;
  if (runningAnimations().length) return null;
  const own = (e) => [e.scrollTop, e.scrollLeft, e.value, e.checked, e.indeterminate, e.selected, e.complete];
  const rules = (sheet) => (sheet.href ? sheet.disabled : [...sheet.cssRules].map((rule) => rule.cssText));
  const sheets = [...roots].flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]).filter((s) => s !== eraser);
  const states = elements.map((e) => (e.localName.includes("-") ? [e.scrollTop, e.scrollLeft] : own(e)));
  return JSON.stringify([location.href, document.readyState, document.fonts.status, states, sheets.map(rules)]);
}

Object.assign(gates, {
  // A name that stays the same while the page looks the same, or null if that cannot be told.
  // Asked just before each picture, so that what changes while it is taken counts against the next.
  scene() {
    if (!hearsEvents) return null;
    if (mutations.takeRecords().length || loads.takeRecords().length) stir();
    const before = pictured;
    pictured = scene();
    for (const root of roots) mutations.observe(root, EVERY_CHANGE);
    loads.observe({ type: "resource" });
    if (pictured !== before) scenes++;
    return pictured === null ? null : `${token} ${scenes}`;
  },
});
