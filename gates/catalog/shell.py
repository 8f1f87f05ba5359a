"""Just enough of bash's syntax to know how each place in a script is quoted, and where its commands end."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Quoting = Literal["bare", "single", "ansi", "double", "heredoc", "literal", "arithmetic", "comment"]

_HEREDOC = r"""<<(-?)[ \t]*((?:[^\s;&|<>()'"]|'[^']*'|"[^"]*")+)"""
_OPENERS = {"$((": "arithmetic", "$(": "(", "`": "`"}
_BARE_OPENERS = {
    "((": "arithmetic",
    "$'": "ansi",
    "'": "single",
    '"': "double",
    "(": "(",
    "[[ ": "[[",
    "${": "${",
}
_CLOSERS = {
    "arithmetic": "))",
    "(": ")",
    "`": "`",
    "ansi": "'",
    "single": "'",
    "double": '"',
    "[[": "]]",
    "${": "}",
}
# `bash -e` passes over a failure before `&&` and after `!`, and so over a compound command that follows `&&`.
_UNCHECKED = r"&&|(?:^|\s)! "
_COMPOUND_END = r"(?:done|fi|esac|\})(?!\S)"
# No command may follow an operator, a keyword, or the head of a loop or of a `case`.
_UNFINISHED = r"""(?sx) [&|({] $ | (?: ^ | [&|(){!] ) \s* (?: (?:then|do|else) (?:\s+|$) )*
    (?: then | do | else | case \s.*\s in | (?:for|select) (?: \s*\(.* | \s+\w+ (?:\s+in\b.*)? ) ) $"""
_LEADING = ("if", "then", "elif", "else", "do", "while", "until", "!", "{", "time", "exec", "env")
_BUILT_IN = (
    *(".", "alias", "break", "case", "cd", "command", "continue", "declare", "done", "echo", "esac", "eval"),
    *("exit", "export", "false", "fi", "for", "function", "hash", "kill", "let", "local", "mapfile", "popd"),
    *("printf", "pushd", "pwd", "read", "readonly", "return", "set", "shift", "shopt", "source", "test"),
    *("trap", "true", "type", "ulimit", "umask", "unset", "wait"),
)


class Scan(NamedTuple):
    quoting: list[Quoting]  # for each character
    unchecked: list[int]  # where a command ends whose failure `bash -e` would pass over


def scan(script: str) -> Scan:
    scanner = _Scanner(script)
    scanner.until(len(script), [_Level("top")])
    return Scan(scanner.quoting, scanner.unchecked)


class _Level:
    """The script itself, or a bracket or quote that is open."""

    def __init__(self, state: str) -> None:
        self.state = state
        self.line = ""  # the text of its current command, without what lies in deeper levels
        self.line_end = 0


class _Scanner:
    def __init__(self, script: str) -> None:
        self.script = script
        self.quoting: list[Quoting] = []
        self.unchecked: list[int] = []
        self._heredocs: list[re.Match[str]] = []

    def until(self, end: int, stack: list[_Level]) -> None:
        while (at := len(self.quoting)) < end:
            self._step(at, stack)

    def _step(self, at: int, stack: list[_Level]) -> None:
        script, level, state = self.script, stack[-1], stack[-1].state
        bare = state in ("top", "(", "`", "[[", "${")
        quoting: Quoting = "bare" if bare else state  # type: ignore[assignment]
        openers = {} if state in ("single", "ansi") else {**_OPENERS, **(_BARE_OPENERS if bare else {})}
        if state == "arithmetic":
            openers = {**openers, "(": "inner"}
        elif state == "inner":
            quoting, openers = "arithmetic", {**openers, "(": "inner"}
        closer = ")" if state == "inner" else _CLOSERS.get(state)
        length = 1
        if script[at] == "\\" and state != "single":
            length = 2
        elif closer and script.startswith(closer, at):
            length = len(closer)
            stack.pop()
            level = stack[-1]
        elif opener := next((text for text in openers if script.startswith(text, at)), None):
            length = len(opener)
            stack.append(_Level(openers[opener]))
        elif bare and script[at] == "#" and (at == 0 or script[at - 1] in " \t\n;&|("):
            self.quoting += ["comment"] * len(script[at:].partition("\n")[0])
            return
        elif bare and script.startswith("<<<", at):
            length = 3
        elif bare and script.startswith("<<", at) and (heredoc := re.compile(_HEREDOC).match(script, at)):
            length = heredoc.end() - at
            self._heredocs.append(heredoc)
        elif bare and script[at] in ";\n":
            if all(each.state in ("top", "(") for each in stack):
                self._end_command(level)
            self.quoting.append("bare")
            if script[at] == "\n":
                self._read_heredocs()
            return
        self.quoting += [quoting] * length
        if level.state in ("top", "("):
            level.line += script[at : at + length]
            level.line_end = level.line_end if script[at] in " \t" else at + length

    def _end_command(self, level: _Level) -> None:
        line = level.line.strip()
        if line.endswith(("&&", "|")):
            return
        is_unchecked = re.search(_UNCHECKED, line) or ("&&" in self.script and re.match(_COMPOUND_END, line))
        is_pattern = line.endswith(")") and line.count(")") > line.count("(")  # of a `case`
        if is_unchecked and not is_pattern and not re.search(_UNFINISHED, line):
            self.unchecked.append(level.line_end)
        level.line = ""

    def _read_heredocs(self) -> None:
        heredocs, self._heredocs = self._heredocs, []
        for heredoc in heredocs:
            word = re.sub(r"""['"\\]""", "", heredoc[2])
            start = len(self.quoting)
            indent = "\t*" if heredoc[1] else ""
            last = re.compile(f"^{indent}{re.escape(word)}$\n?", re.M).search(self.script, start)
            body_end, end = last.span() if last else (len(self.script), len(self.script))
            if word == heredoc[2]:
                self.until(body_end, [_Level("heredoc")])
            self.quoting += ["literal"] * (end - len(self.quoting))


def calls(script: str) -> list[list[str]]:
    """The leading words of each command that starts a program by a plain name. Others are left out."""
    quotings = scan(script).quoting
    text = "".join(
        c if q == "bare" else "" if q == "comment" else "$" for c, q in zip(script, quotings, strict=False)
    )
    functions = re.findall(r"([\w-]+) *\(\)|function +([\w-]+)", text)
    own = {*_BUILT_IN, *(name for pair in functions for name in pair)}
    text = re.sub(r"\\\n|[0-9]*[<>]&[0-9-]*|&>|=\([^)]*\)|\[\[ .*?\]\]", " ", text, flags=re.S)
    text = re.sub(r"[\w-]+ *\(\)", ";", text)
    text = re.sub(r"(?:\bin\b|;;)\s+[^\s()]+\)", ";", text)  # the patterns of a `case`
    found = []
    for command in re.split(r"[\n;&|(`]", re.sub(r"\)[^\n;&|(`]*", ";", text)):
        words = command.split()
        while words and (words[0] in _LEADING or re.match(r"\w+\+?=", words[0])):
            words.pop(0)
        if words and words[0] not in own and re.fullmatch(r"[\w./{][\w./+{}-]*", words[0]):
            found.append(words)
    return found
