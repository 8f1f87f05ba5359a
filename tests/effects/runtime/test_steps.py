"""Values from earlier steps, entries as commands, and places that are made on first use."""

import pytest

from tests.effects.lending import CATALOG, NOTHING, verdicts

pytestmark = pytest.mark.slow

NOT_JUDGED = ("inconclusive", "effect:not-judged")


def test_a_value_from_one_step_is_used_in_the_next_and_in_the_prediction(library):
    scenario = """scenario "NAME":
given:
execute (as clerk) Lend { book: "isbn/42+" } as first
execute (as clerk) Lend { book: VALUE } as second
when (as clerk): Lend { book: "${first.id} ${second.db.0.book}" }
predict success:
response 201 { role: @first.role }
db has [ INSERT { book: "1 42" } ]
db contains [ Loan { id: @first.id, book: matching "^${first.db.book}$" } ]
"""
    values = [r'@first.db.loans.book matching "/(\\d+)"', "@first.role", "@first.db.loans.bok"]
    library.spec(
        "".join(scenario.replace("NAME", str(n)).replace("VALUE", v) + NOTHING for n, v in enumerate(values))
    )
    results = library.played(expect=1)
    assert verdicts(results) == [("passed",), ("failed", "effect:mismatch"), NOT_JUDGED]
    assert "did you mean `book`?" in results[2]["findings"][0]["message"]
    library.gates("effects", "compile")
    assert "2 failed, 1 passed" in library.run("pytest", "-q", "specs", expect=1).stdout


def test_a_catalog_entry_is_the_command(project):
    project.catalog("""
        commands:
          prepare: {run: "mkdir {effects.tmp}/out && touch {effects.tmp}/out/old"}
          export:
            run: |
              if [ {name} = taken ]; then echo NAME_TAKEN; exit 4; fi
              echo Done | tee {effects.tmp}/out/{name}
            params: {name: {}}
            needs: [prepare]
          detach: {run: "sleep 30 &"}
          absent: {run: no-such-program}
          killed: {run: "kill -KILL $$"}
        effects:
          commands:
            Export: {entry: export}
            Detach: {entry: detach}
            Absent: {entry: absent}
            Killed: {entry: killed}
          services: {out: {files: "{effects.tmp}/out"}}
    """)
    project.write(
        "specs/a.feat",
        """spec S "s"
        scenario "exports":
          when: Export { name: "a; b" }
          predict success:
            response text "Done"
            out has [ FILE_WRITTEN { path: "a; b" } ]
        scenario "refuses":
          when: Export { name: "taken" }
          predict rejection NAME_TAKEN:
            response ERR { exit_status: 4 }
            out has []
        scenario "writes more than it says":
          when: Export { name: "a" }
          predict success:
            out has []
        """
        + "".join(
            f'scenario "{name}":\nwhen: {name}\npredict error E:\nresponse ERR\nout has []\n'
            for name in ("Detach", "Absent", "Export", "Killed")
        ),
    )
    assert verdicts(project.results("effects", "run", expect=1).values()) == [
        ("passed",),
        ("passed",),
        ("failed", "effect:unpredicted"),
        NOT_JUDGED,
        NOT_JUDGED,
        ("inconclusive", "effect:unsupported"),
        NOT_JUDGED,
    ]


@pytest.mark.parametrize(
    ("kind", "path", "record"), [("jsonl", "out/log", "TEXT"), ("files", "out", "FILE_WRITTEN")]
)
def test_a_place_that_never_exists_proves_nothing_and_one_that_comes_later_does(library, kind, path, record):
    library.write(
        "writer.py",
        """import os, pathlib
def write(payload):
    (log := pathlib.Path(os.environ["LIBRARY_DB"]).parent / "out/log").parent.mkdir()
    log.write_text("hi")""",
    )
    service = f'    out: {{{kind}: "{{effects.tmp}}/{path}"}}\n'
    library.catalog(CATALOG.replace("library:run", "writer:write") + service)
    scenario = (
        'scenario "{0}":\nwhen: {0} {{ after: [] }}\npredict success:\ndb has []\nout has [{1}]\n' + NOTHING
    )
    library.spec(scenario.format("Remind", "") + scenario.format("Run", record))
    assert verdicts(library.played()) == [("passed",)] * 2
    assert verdicts(library.played("-s", "Remind", expect=3)) == [NOT_JUDGED]
    if kind == "jsonl":
        library.gates("effects", "compile")
        assert "never existed" in library.run("pytest", "-q", "specs", "-k", "remind", expect=1).stdout
