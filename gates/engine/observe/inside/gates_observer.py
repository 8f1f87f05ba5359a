"""Runs inside a project's Python, 3.8 or newer, and notes what that process depends on.

A note is one letter, a text and a NUL. `gates.engine.observe.notes` names the letters. Each is written at once,
since the process may be killed. Nothing here may raise into the program, or import what it would not have.
"""

from __future__ import annotations

import os
import posix
import sys
from importlib.machinery import FileFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

SETTING = "GATES_OWNER_OBSERVER"  # for each run that is watching, a line with its notes and one with its top
# With `cache: tests`, the folder through which `gates_pytest` talks to the engine.
TESTS = "GATES_OWNER_TESTS"
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_NOT_FILES = (_STANDARD_LIBRARY, "/proc/", "/dev/", "/sys/")
# The standard library's functions that call `stat` only to learn whether a path exists, and as what.
_PROBES = frozenset(
    ("exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink", "ismount")
) | {"realpath", "_joinrealpath", "resolve", "samefile", "_path_is_mode_type", "find_spec"}
# In the order in which they can be loaded: the folder is no longer on the path for one to import another.
_PLUGIN_MODULES = (
    *("gates_calls", "gates_state", "gates_storers", "gates_uses"),
    *("gates_file_reads", "gates_leftovers", "gates_pytest"),
)
_OUR_FOLDER = "/observe/inside"
_NOTED_WORDS = 12  # of a command line, which is enough for the options of an interpreter
_MAPPING_CODE = ("os", "_collections_abc", "collections.abc", __name__)
# Tests replace these with mocks and fake file systems.
_open, _write, _close, _getcwd, _getframe = posix.open, posix.write, posix.close, posix.getcwd, sys._getframe
_access, _stat = posix.access, posix.stat
_ENCODING = sys.getfilesystemencoding()


class Observer:
    def __init__(self, setting: str) -> None:
        lines = setting.split("\n")
        self._note_files = lines[::2]
        self._tops = tuple(top + "/" for top in lines[1::2])
        self._seen: set[str] = set()
        self._unwritten: list[str] = []
        self._is_project: dict[str, bool] = {}
        self._copying_at: tuple[object, int] | None = None
        self.listener: Callable[[str, str, FrameType], None] | None = None  # hears of repeats too
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.mkdir": self._made_folder,
            "os.remove": self._made,
            "os.rename": self._made_second,
            "os.link": self._made_second,
            "os.symlink": self._made_second,
            "sqlite3.connect": self._connected,
            "ctypes.dlopen": self._loaded_library,
            "subprocess.Popen": self._started,
            "os.exec": lambda program, argv, env: self._started(program, argv, None, env),
            "os.posix_spawn": lambda program, argv, env: self._started(program, argv, None, env),
            "os.system": lambda command: self._started("sh", ["sh", "-c", command]),
        }

    def is_project(self, file: str) -> bool:
        """Whether code from this file is the project's own, and not installed."""
        if file not in self._is_project:
            is_pythons = file.startswith(("<", _STANDARD_LIBRARY, sys.prefix + "/bin/"))
            is_foreign = is_pythons or _is_installed(file)
            self._is_project[file] = not is_foreign and (file.startswith(self._tops) or self._leads_in(file))
        return self._is_project[file]

    def _leads_in(self, file: str) -> bool:
        """Through a link, or as a relative path. `realpath` would call functions that tests mock."""
        try:
            tops = [_stat(top)[1:3] for top in self._tops]  # inode and device
            folder = file if file.startswith("/") else f"{_getcwd()}/{file}"
            while folder:
                if _stat(folder)[1:3] in tops:
                    return True
                folder = folder.rpartition("/")[0]
        except (OSError, ValueError):
            pass
        return False

    def is_for_project(self, frame: FrameType | None) -> bool:
        """Whether the project's code is on the stack. If not, a tool such as pytest is looking around."""
        known = self._is_project  # this loop runs for each `stat`, so it calls nothing that it need not
        while frame is not None:
            file = frame.f_code.co_filename
            if known[file] if file in known else self.is_project(file):
                return True
            frame = frame.f_back
        return False

    def note(self, kind: str, text: str) -> None:
        if self.listener:
            self.listener(kind, text, _getframe(1))
        if kind in "elv" and kind.upper() + text not in self._seen and self.is_for_project(_getframe(1)):
            kind = kind.upper()
        if kind + text not in self._seen:
            self._seen.add(kind + text)
            self._unwritten.append(f"{kind}{text}\0")
            self._flush()

    def note_path(self, kind: str, path: Any) -> None:
        if isinstance(path, int):
            return
        try:
            name = posix.fspath(path)
            name = name if isinstance(name, str) else name.decode(_ENCODING, "surrogateescape")
            name = name if name.startswith("/") else f"{_getcwd()}/{name}"
        except (TypeError, OSError):
            return
        if not (
            _is_installed(name) or name.startswith(_NOT_FILES) or "\0" in name or name in self._note_files
        ):
            self.note(kind, name)

    def stat_called(self, path: Any, caller: FrameType) -> None:
        """A tool with a cache, such as mypy, trusts a file's status in place of its content."""
        if caller.f_code.co_name in ("stat", "lstat", "_path_stat") and caller.f_back:
            caller = caller.f_back
        code = caller.f_code
        is_probe = code.co_name in _PROBES and code.co_filename.startswith(("<frozen", _STANDARD_LIBRARY))
        self.note_path("e" if is_probe else "s", path)

    def variables_listed(self) -> None:
        self._copying_at = _place_outside_mappings(_getframe(1))
        self.note("v", "*")

    def variable_read(self, name: object) -> None:
        """`dict(os.environ)` gets each variable at the instruction that listed them, and that is no use of one."""
        is_new = isinstance(name, str) and "V" + name not in self._seen
        if is_new and _place_outside_mappings(_getframe(1)) != self._copying_at:
            self.note("v", str(name))

    def _opened(self, path: Any, mode: Any, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.note_path("r", path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.note_path("w", path)

    def _listed(self, path: Any) -> None:
        # An import lists each folder on the path, and cares only for the one name that `find_spec` notes.
        # `importlib.metadata` does the same, for the packages that are installed there.
        if _getframe(2).f_code.co_name not in ("_fill_cache", "children"):
            self.note_path("l", "." if path is None else path)

    def _made(self, path: Any, dir_fd: int) -> None:
        # `shutil.rmtree` names each file from an open folder. Its namesake in the current one is untouched.
        if dir_fd < 0 or os.fsdecode(path).startswith("/"):
            self.note_path("w", path)

    def _made_folder(self, path: Any, mode: int, dir_fd: int) -> None:
        if not _access(path, os.F_OK):  # `makedirs` tries one that is there already
            self._made(path, dir_fd)

    def _made_second(self, source: Any, target: Any, *dir_fds: int) -> None:
        self._made(target, dir_fds[-1])

    def _connected(self, database: Any) -> None:
        name = os.fsdecode(database)
        path = name[len("file:") :].partition("?")[0] if name.startswith("file:") else name
        if path not in ("", ":memory:") and "mode=memory" not in name:
            for each in (path, path + "-wal"):
                self.note_path("r" if _access(each, os.F_OK) else "e", each)
                self.note_path("w", each)

    def _loaded_library(self, name: Any) -> None:
        if name and "/" in os.fsdecode(name):
            self.note_path("r", name)

    def _started(self, program: Any, argv: Any, cwd: Any = None, env: Any = None) -> None:
        words = [os.fsdecode(word) for word in (argv if isinstance(argv, (list, tuple)) else [argv])]
        name = os.fsdecode(program)
        if "/" in name:
            folder = os.fsdecode(cwd) if isinstance(cwd, (str, bytes, os.PathLike)) else ""
            self.note("x", os.path.join(_getcwd(), folder, name))
        else:
            self.note("x", name)
        variables = os.environ if env is None else env
        path, node_options = variables.get("PYTHONPATH", ""), variables.get("NODE_OPTIONS", "")
        if SETTING not in variables or _OUR_FOLDER not in path or _OUR_FOLDER not in node_options:
            self.note("u", name)
        self.note("a", " ".join([name, *words[1:_NOTED_WORDS]]))
        if name.endswith("sh") and words[1:2] == ["-c"]:
            self.note("c", " ".join(words[2:3]))

    def _flush(self) -> None:
        """The file is not kept open: the program may close it, and use its number for a file of its own."""
        notes, self._unwritten = self._unwritten, []
        data = "".join(notes).encode(_ENCODING, "surrogateescape")
        for path in self._note_files:
            try:
                file = _open(path, os.O_WRONLY | os.O_APPEND)
                try:
                    _write(file, data)
                finally:
                    _close(file)
            except FileNotFoundError:  # that run has ended
                pass
            except OSError:
                self._unwritten += notes


class _Watched:
    """Stands in for a function that raises no audit event. Like a builtin, it does not bind as a method."""

    def __init__(self, function: Any, tell: Callable[[Any, FrameType], None]) -> None:
        self.__wrapped__, self._tell = function, tell
        self.__name__ = self.__qualname__ = function.__name__
        self.__module__, self.__doc__ = "os", function.__doc__

    def __call__(self, path: Any, *args: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            self._tell(path, _getframe(1))
        return self.__wrapped__(path, *args, **options)

    def __reduce__(self) -> str:
        return self.__name__  # type: ignore[no-any-return]


observer: Observer


def install(load: Callable[[str], Any] | None = None) -> None:
    """`load` gives another module of this folder."""
    global observer
    if not os.environ.get(SETTING):
        return
    observer = Observer(os.environ[SETTING])
    observer.note("p", sys.executable or "")
    for folder in sys.path:
        if _is_installed(folder + "/"):
            observer.note("k", folder)
    _watch_status_calls()
    _watch_imports()
    _watch_variables(load if sys.version_info >= (3, 11) and TESTS in os.environ else None)
    handlers = observer.handlers

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in handlers:
            try:
                handlers[event](*arguments)
            except Exception:  # the call itself is about to refuse these arguments, or a test has mocked `os`
                return

    sys.addaudithook(hook)


def _watch_status_calls() -> None:
    def probed(path: Any, caller: FrameType) -> None:
        observer.note_path("e", path)

    for name, tell in (("stat", observer.stat_called), ("lstat", observer.stat_called), ("access", probed)):
        original = getattr(os, name)
        watched = _Watched(original, tell)
        for able in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if original in able:
                able.add(watched)
        setattr(os, name, watched)
        if name != "access":
            setattr(posix, name, watched)  # imports call it there


def _watch_imports() -> None:
    find_spec = FileFinder.find_spec

    def noting(finder: FileFinder, fullname: str, target: Any = None) -> Any:
        observer.note_path("m", f"{finder.path}/{fullname.rpartition('.')[2]}")
        spec = find_spec(finder, fullname, target)
        if spec and spec.origin:
            observer.note_path("i", spec.origin)
        return spec

    FileFinder.find_spec = noting  # type: ignore[method-assign, assignment]


def _watch_variables(load: Callable[[str], Any] | None) -> None:
    """With `load`, pytest also finds our plugin in PYTEST_PLUGINS, which no child then inherits."""
    kind: Any = type(os.environ)
    get, names = kind.__getitem__, kind.__iter__

    def noting_get(environ: Any, name: Any) -> Any:
        if load and name == "PYTEST_PLUGINS" and "gates_pytest" not in sys.modules and _is_asked_by_pytest():
            for module in _PLUGIN_MODULES:
                load(module)
            return ",".join(filter(None, (environ.get(name), "gates_pytest")))
        observer.variable_read(name)
        return get(environ, name)

    def noting_names(environ: Any) -> Any:
        observer.variables_listed()
        return names(environ)

    kind.__getitem__, kind.__iter__ = noting_get, noting_names


def _is_asked_by_pytest() -> bool:
    return _outside_mappings(_getframe(1)).f_globals.get("__name__") == "_pytest.config"


def _place_outside_mappings(frame: FrameType) -> tuple[object, int]:
    frame = _outside_mappings(frame)
    return frame.f_code, frame.f_lasti


def _outside_mappings(frame: FrameType) -> FrameType:
    while frame.f_back and frame.f_globals.get("__name__") in _MAPPING_CODE:
        frame = frame.f_back
    return frame


def _is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path
