// When the page has settled, and whether it has changed.
// These scripts share one scope. They run in every frame, before the app's own.
const gates = {};
Object.defineProperty(window, "__gates", { value: gates });

const EVERY_CHANGE = { subtree: true, childList: true, attributes: true, characterData: true };
const SHORT_TIMER = 1000;
const TIMER_LAG = 150; // how late a timer may fire, and its request be reported
const MAX_TIMERS = 1000;
const LONGEST_ANIMATION = 3000;

const { setTimeout: later, clearTimeout: cancelLater } = window;
const { requestAnimationFrame: nextFrame, requestIdleCallback: whenIdle } = window;
const now = performance.now.bind(performance);
const pause = (ms) => new Promise((resolve) => later(resolve, ms));
// It leaves no timer behind, which would keep the page from coming to rest.
const atMost = (ms, promise) =>
  new Promise((resolve) => {
    const giveUp = later(resolve, ms);
    promise.then(resolve).then(() => cancelLater(giveUp));
  });
const token = `${performance.timeOrigin} ${Math.random()}`;
const roots = new Set([document]);
let changed = true;

// A sandbox without scripts calls no listener, and logs an error each time that it would have.
const hearsEvents = !matchMedia("(scripting: none)").matches;
const listen = (type, listener) => hearsEvents && addEventListener(type, listener, true);

// Hydration, debounced searches and late errors hang on short timers, so the page has not settled before they fire.
const timers = new Map(); // when each is due
// A longer one may send a request or show an error too. One that has fired before is a poll, and tells nothing new.
const longTimers = new Map();
const firedBefore = new Set();
// When each timer next fires, and how many callbacks the page has asked for.
const alarms = new Map();
let callbacksAskedFor = 0;
let layers = 0;

function watchTimers() {
  // Playwright's clock replaces the timers, and then ticks on those that it found. Its ticks are not the page's.
  const layer = ++layers;
  for (const name of ["requestAnimationFrame", "requestIdleCallback"].filter((each) => window[each])) {
    const ask = window[name];
    window[name] = function (...how) {
      if (layer === layers) callbacksAskedFor++;
      return ask(...how);
    };
  }
  for (const [set, clear] of [["setTimeout", "clearTimeout"], ["setInterval", "clearInterval"]]) {
    const { [set]: start, [clear]: stop } = window;
    window[set] = function (handler, delay, ...rest) {
      const id = start(handler, delay, ...rest);
      if (layer !== layers) return id;
      const due = now() + (Number(delay) || 0);
      noteAlarm(id, due, set === "setInterval" && Math.max(Number(delay) || 0, 1));
      if (delay > SHORT_TIMER) noteLongTimer(id, { due, delay, kind: `${delay} ${handler}`.slice(0, 300) });
      else if (set === "setTimeout") timers.set(id, due);
      if (timers.size > MAX_TIMERS) timers.delete(timers.keys().next().value);
      return id;
    };
    window[clear] = function (id) {
      alarms.delete(id);
      timers.delete(id);
      longTimers.delete(id);
      stop(id);
    };
  }
}

function noteAlarm(id, due, period) {
  alarms.set(id, (after = now() - TIMER_LAG) => {
    if (period) return due + Math.max(Math.ceil((after - due) / period), 0) * period;
    return due > after ? due : Infinity;
  });
  if (++callbacksAskedFor % MAX_TIMERS) return;
  for (const [other, next] of alarms) if (next() === Infinity) alarms.delete(other);
}

function noteLongTimer(id, timer) {
  for (const [other, { due, kind }] of longTimers) {
    if (due > now() + 1) continue;
    firedBefore.add(kind);
    longTimers.delete(other);
  }
  if (!firedBefore.has(timer.kind) && longTimers.size < MAX_TIMERS) longTimers.set(id, timer);
}

watchTimers();

const observer = new MutationObserver(() => {
  changed = true;
  observer.disconnect();
});

const typedIn = new WeakSet();
listen("pointerdown", () => firedBefore.clear()); // a second click may start the timer that the first did
listen("keydown", () => firedBefore.clear());
// A popover, or what a ticked box reveals by CSS, changes no node.
listen("beforetoggle", () => (changed = true));
listen("input", (event) => {
  const [field] = event.composedPath();
  typedIn.add(field);
  changed ||= ["checkbox", "radio"].includes(field.type);
});

function everyElement(root = document, found = []) {
  for (const element of root.querySelectorAll("*")) {
    found.push(element);
    if (element.shadowRoot) {
      roots.add(element.shadowRoot);
      everyElement(element.shadowRoot, found);
    }
  }
  return found;
}

const lengthOf = (animation) => animation.effect?.getComputedTiming().endTime;
const runningAnimations = () => [...roots].flatMap((root) => root.getAnimations()).filter((a) => a.playState === "running");
const endingAnimations = () => runningAnimations().filter((a) => Number.isFinite(lengthOf(a)));

// A long one may be what closes a notice that the next step needs, so it counts as a long timer.
async function animations() {
  const short = endingAnimations().filter((animation) => lengthOf(animation) <= SHORT_TIMER);
  if (!short.length) return;
  await atMost(LONGEST_ANIMATION, Promise.allSettled(short.map((a) => a.finished)));
  for (const animation of short) if (animation.playState === "running") animation.finish();
}

const animationIds = new WeakMap(); // below zero, apart from those of timers
let animationsNamed = 0;

function longAnimationsDue(patience) {
  const long = endingAnimations().filter((a) => a.playbackRate && lengthOf(a) > SHORT_TIMER && lengthOf(a) <= patience);
  for (const animation of long) if (!animationIds.has(animation)) animationIds.set(animation, -++animationsNamed);
  return long.map((animation) => animationIds.get(animation));
}

// Text that is fading would fail for its contrast. A copy of each animation shows its end, and the page hears nothing.
async function asAnimationsEnd(look) {
  const undos = endingAnimations().map((animation) => {
    const { effect, playbackRate } = animation;
    const { target } = effect;
    const copy = new Animation(new KeyframeEffect(effect));
    copy.finish();
    animation.playbackRate = 0;
    effect.target = null;
    return () => {
      copy.cancel();
      effect.target = target;
      animation.playbackRate = playbackRate;
    };
  });
  try {
    return await look();
  } finally {
    for (const undo of undos) undo();
  }
}

Object.assign(gates, {
  async settle() {
    const due = Math.max(0, ...timers.values()) - now();
    timers.clear();
    if (due > 0) await pause(due + 1);
    await atMost(LONGEST_ANIMATION, document.fonts.ready);
    await animations();
    return gates.state();
  },

  // Until the page has drawn once more.
  async frame() {
    const next = () => atMost(200, new Promise((resolve) => nextFrame(resolve)));
    if (hearsEvents) await next().then(next);
  },

  touch: () => (changed = true),

  watchTimers,

  // The long timers and animations that are set to at most `patience` and have yet to end, of `ids` or of all.
  timersDue(patience, ids) {
    const due = [...longTimers].filter(([, timer]) => timer.delay <= patience && timer.due + TIMER_LAG > now());
    return [...due.map(([id]) => id), ...longAnimationsDue(patience)].filter((id) => !ids || ids.includes(id));
  },

  // How long it is until each timer that is due within `patience` has fired once more, or 0 if none is.
  untilNextRound(patience) {
    const waits = [...alarms.values()].map((next) => next(now()) - now()).filter((wait) => wait <= patience);
    return waits.length ? Math.max(...waits) + TIMER_LAG : 0;
  },

  isBusy: () => [...document.querySelectorAll("[aria-busy=true]")].some(isVisible),

  state() {
    const fields = [...document.querySelectorAll("input")].filter(isVisible);
    const asksPassword = fields.some((field) => field.type === "password");
    return {
      page: `${token} ${location.href}`,
      changed,
      html: /html/.test(document.contentType),
      login: asksPassword ? fields.map((field) => `${field.type}:${field.name}`).join(" ") : null,
      injected: "gatesInert" in window || !!document.querySelector("[onerror^=gatesInert]"),
    };
  },

  // From here on, `changed` says whether the page differs from the one that was audited.
  async watch() {
    for (const root of roots) if (root.host && !root.host.isConnected) roots.delete(root);
    everyElement();
    if (roots.size > 1) await animations();
    changed = false;
    for (const root of roots) observer.observe(root, EVERY_CHANGE);
  },
});
