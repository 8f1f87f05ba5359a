// Runs inside a project's Node, and notes what that process depends on. gates_observer.py describes the notes.
"use strict";

const fs = require("fs");
const path = { ...require("path") }; // tests spy on the module's own functions
const Module = require("module");
const childProcess = require("child_process");
const { fileURLToPath } = require("url");

const noteFiles = (process.env.GATES_OWNER_OBSERVER || "").split("\n").filter((line, index) => line && index % 2 === 0);
const { openSync, writeSync, closeSync, existsSync } = fs;
const { O_WRONLY, O_RDWR, O_APPEND, O_TRUNC, O_EXCL } = fs.constants;
const NOTED_WORDS = 12; // of a command line, which is enough for the options of an interpreter
const seen = new Set();

function note(kind, text) {
  if (seen.has(kind + text) || text.includes("\0")) return;
  seen.add(kind + text);
  for (const noteFile of noteFiles) {
    try {
      const file = openSync(noteFile, O_WRONLY | O_APPEND);
      try {
        writeSync(file, `${kind}${text}\0`);
      } finally {
        closeSync(file);
      }
    } catch (error) {
      if (error.code !== "ENOENT") seen.delete(kind + text);
    }
  }
}

function notePath(kind, target) {
  if (target && target.protocol === "file:") target = fileURLToPath(target);
  if (typeof target !== "string" && !Buffer.isBuffer(target)) return;
  const name = path.resolve(String(target));
  if (!name.includes("/node_modules/") && !/^\/(proc|dev|sys)\//.test(name)) note(kind, name);
}

function noteOpen(target, flags) {
  const isNumber = typeof flags === "number";
  const text = typeof flags === "string" ? flags : "r";
  if (isNumber ? !(flags & (O_WRONLY | O_TRUNC | O_EXCL)) : /r|a\+/.test(text)) notePath("r", target);
  if (isNumber ? flags & (O_WRONLY | O_RDWR) : /[wa+]/.test(text)) notePath("w", target);
}

function noteProgram(program, ...rest) {
  const options = rest.find((each) => each && typeof each === "object" && !Array.isArray(each)) || {};
  const env = options.env || process.env;
  const words = [program, ...(Array.isArray(rest[0]) ? rest[0] : [])];
  const hasOurFolder = (name) => (env[name] || "").includes(__dirname);
  if (!env.GATES_OWNER_OBSERVER || !hasOurFolder("NODE_OPTIONS") || !hasOurFolder("PYTHONPATH")) note("u", program);
  if (options.shell) return noteScript(words.join(" "));
  note("a", words.slice(0, NOTED_WORDS).join(" "));
  note("x", program.includes("/") ? path.resolve(String(options.cwd || ""), program) : program);
}

// Node's permission model would refuse to load this file. Such a child can take no notes.
function allowThisFile(args) {
  if (Array.isArray(args[1]) && args[1].some((word) => /^--(experimental-)?permission$/.test(word))) {
    note("u", "node");
    args[1] = [`--allow-fs-read=${__filename}`, ...args[1]];
  }
}

function noteScript(script) {
  note("x", "sh");
  note("c", script);
}

// Calls `before` with the arguments of each call. It keeps the function's other properties, such as `promisify`'s.
function watch(holder, name, before) {
  if (typeof holder[name] !== "function") return;
  holder[name] = new Proxy(holder[name], {
    apply(original, self, args) {
      try {
        before(...args);
        if (holder === childProcess) allowThisFile(args);
      } catch (_) {
        // The call itself is about to refuse these arguments.
      }
      return Reflect.apply(original, self, args);
    },
  });
}

function watchFiles() {
  const first = (kind) => (target) => notePath(kind, target);
  const copied = (source, target) => (notePath("r", source), notePath("w", target));
  const calls = {
    open: noteOpen,
    readFile: first("r"),
    openAsBlob: first("r"),
    stat: first("s"),
    lstat: first("E"),
    access: first("E"),
    exists: first("E"),
    realpath: first("e"),
    readdir: first("L"),
    opendir: first("L"),
    writeFile: first("w"),
    appendFile: first("w"),
    mkdir: (target) => existsSync(target) || notePath("w", target),
    unlink: first("w"),
    rename: (_, target) => notePath("w", target),
    symlink: (_, target) => notePath("w", target),
    copyFile: copied,
    cp: copied,
  };
  for (const [name, before] of Object.entries(calls)) {
    watch(fs, name, before);
    watch(fs, `${name}Sync`, before);
    watch(fs.promises, name, before);
  }
}

function watchModules() {
  // Node looks for modules, and reads package.json, without going through `fs`.
  watch(Module, "_resolveFilename", (request, parent) => {
    if (!/^[./]/.test(request)) return;
    const wanted = path.resolve(parent && parent.filename ? path.dirname(parent.filename) : "", request);
    for (const ending of ["", ".js", ".json", ".node", "/index.js"]) notePath("e", wanted + ending);
  });
  watch(Module.prototype, "load", (file) => notePath("r", file));
  watch(process, "dlopen", (_, file) => notePath("r", file));
  watch(process, "loadEnvFile", (file) => notePath("r", file || ".env"));
  for (const option of process.execArgv) {
    if (option.startsWith("--env-file")) notePath("r", option.slice(option.indexOf("=") + 1));
  }
  // From Node 22, ES modules may be read without `fs` too.
  if (Module.registerHooks) {
    Module.registerHooks({
      resolve(specifier, context, next) {
        const found = next(specifier, context);
        if (found.url.startsWith("file:")) notePath("r", new URL(found.url));
        return found;
      },
    });
  }
}

function watchPrograms() {
  for (const name of ["spawn", "spawnSync", "execFile", "execFileSync"]) watch(childProcess, name, noteProgram);
  for (const name of ["exec", "execSync"]) watch(childProcess, name, noteScript);
  // `fork` and `promisify(execFile)` call none of those.
  watch(childProcess.ChildProcess.prototype, "spawn", (options) => {
    if (options.args && options.args[1] === "-c") noteScript(options.args[2]);
    const env = Object.fromEntries(options.envPairs.map((pair) => pair.split(/=(.*)/s)));
    noteProgram(options.file, (options.args || []).slice(1), { cwd: options.cwd, env });
  });
}

if (noteFiles.length) {
  note("n", process.execPath);
  watchFiles();
  watchModules();
  watchPrograms();
  Module.syncBuiltinESMExports();
}
