"""Is the changed logic protected: do tests run each line, and notice when it is broken?"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gates.engine.checkouts.snapshots import Repository
from gates.findings import Finding, finding_id
from gates.proof.breaks import finding
from gates.proof.breaks.model import Break
from gates.proof.breaks.trials import Trace, Trial, Trials
from gates.proof.change.describe import Change
from gates.proof.syntax import trees
from gates.proof.worktrees.sides import Side
from gates.reports.wording import counted

RULE = "proof:unprotected"
_GAP_IN_A_STRETCH = 3  # lines


@dataclass(frozen=True)
class ChangedLogic:
    breaks: Sequence[Break] = ()  # one for each changed line, in the order in which to try them
    sources: Mapping[str, bytes] = field(default_factory=dict)
    other_files: Sequence[str] = ()  # in another language, or with syntax that the parser does not know


@dataclass(frozen=True)
class Protection:
    noticed: int = 0
    survivors: Sequence[Break] = ()
    unreached: Sequence[Break] = ()
    untried: int = 0  # tests run these lines, and the cap on breaks was reached
    fault: str = ""


def changed_logic(repository: Repository, change: Change) -> ChangedLogic:
    paths = change.source_code
    old, new = change.old_and_new(repository, paths)
    sources = {path: source for path, source in new.items() if trees.parse(path, source)}
    others = [path for path in change.code if path not in sources and (path not in paths or path in new)]

    # The files take turns, so that a large one cannot use up the cap.
    by_path: dict[str, list[Break]] = {}
    for found in finding.seeded(finding.of_change(old, sources)):
        by_path.setdefault(found.path, []).append(found)
    in_turns = itertools.chain.from_iterable(itertools.zip_longest(*by_path.values()))
    return ChangedLogic([found for found in in_turns if found], sources, others)


def measure(
    trials: Trials, breaks: Sequence[Break], most: int, changed_tests: Side | None, whole: Side
) -> Protection:
    """The changed tests usually notice every break, and then no run of the whole suite is needed."""
    noticed: set[Break] = set()
    tried: dict[Break, None] = {}
    reached: set[Break] = set()

    def attempt(trace: Trace, candidates: Sequence[Break]) -> None:
        untried = (found for found in candidates if found not in tried and trials.is_valid(found))
        fresh = list(itertools.islice(untried, most - len(tried)))
        chosen = [found for found in candidates if found in tried and found not in noticed] + fresh
        tried.update(dict.fromkeys(fresh))
        reached.update(candidates)
        results = trials.noticed(trace, [Trial(found) for found in chosen])
        noticed.update(found for found, test in zip(chosen, results, strict=True) if test)

    if changed_tests:
        (trace,) = trials.trace(breaks, changed_tests)
        # The breaks that only other tests reach get their share of the cap too.
        if not trace.fault:
            attempt(trace, [found for found in breaks[:most] if found in trace.reach])
            reached.update(trace.reach)
    if len(reached) < len(breaks) or len(noticed) < min(len(breaks), most):
        (trace,) = trials.trace(breaks, whole)
        if trace.fault:
            return Protection(fault=trace.fault)
        attempt(trace, [found for found in breaks if found in trace.reach or found in tried])
        # A probe cannot report from a browser or another machine.
        unheard = [found for found in breaks if found not in reached]
        if unheard and trials.noticed_together(trace, unheard):
            most += len(tried)
            attempt(trace, unheard)
    return Protection(
        noticed=len(noticed),
        survivors=[found for found in tried if found not in noticed],
        unreached=[found for found in breaks if found not in reached],
        untried=len(reached) - len(tried),
    )


def findings(protection: Protection) -> list[Finding]:
    """Lines that no test runs are listed once for each stretch of a file."""
    found = [_finding(each, f"no test notices when {each.shown}") for each in protection.survivors]
    for stretch in _stretches(protection.unreached):
        more = f", nor {counted(len(stretch) - 1, 'changed line')} after it" if len(stretch) > 1 else ""
        found.append(
            _finding(stretch[0], f"no test runs this line{more}, so none notices when {stretch[0].shown}")
        )
    return sorted(found, key=lambda each: (each.path or "", each.line or 0))


def _stretches(breaks: Sequence[Break]) -> list[list[Break]]:
    stretches: list[list[Break]] = []
    for found in sorted(breaks, key=lambda each: (each.path, each.line)):
        last = stretches[-1][-1] if stretches else None
        if last and last.path == found.path and found.line - last.line <= _GAP_IN_A_STRETCH:
            stretches[-1].append(found)
        else:
            stretches.append([found])
    return stretches


def _finding(found: Break, message: str) -> Finding:
    context = {"line": found.before, "break": found.after}
    return Finding(
        RULE, message, "high", found.path, found.line, context, finding_id(RULE, found.path, found.before)
    )
