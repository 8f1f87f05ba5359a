import os
import random
import shutil
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.remote.sync import mirror
from gates.remote.sync.worktree import UNSETTLED, Worktree
from tests.project import Project
from tests.remote.rig import contents, rules

NAMES = ["a", "b c", "d'\"$e", "-f", ":g", "é\n", "x.log", "keep.log", "build"]
IGNORE = "*.log\n!keep.log\n/build/\n"


def meddle(top, chance, outside):
    """One random edit. A file, a link and a folder can each take another's place."""
    path = top
    for name in chance.choices(NAMES, k=chance.randint(1, 3)):
        if path.is_symlink() or path.is_file():
            path.unlink()
        path.mkdir(exist_ok=True)
        path /= name
    files = sorted(p for p in map(top.joinpath, contents(top)) if not p.is_symlink() and p.name in NAMES)
    action = chance.choice(["write", "write", "write", "link", "remove", "rename", "mode", "disguise"])
    if action in ("mode", "disguise", "rename") and not files:
        return
    if action == "mode":
        chance.choice(files).chmod(chance.choice([0o600, 0o644, 0o755]))
    elif action == "disguise":  # the size and the modification time stay
        before = (file := chance.choice(files)).stat()
        file.write_bytes(chance.randbytes(before.st_size))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        if action == "write":
            path.write_bytes(chance.randbytes(chance.choice([0, 5, 5, 5, 2**20, 2**20 + 1])))
        elif action == "link":
            path.symlink_to(chance.choice([outside, "nowhere", ".."]))
        elif action == "rename" and (file := chance.choice(files)).is_file():
            file.rename(path)


@pytest.mark.parametrize("seed", range(4))
def test_the_box_always_ends_up_with_what_git_sees(rig, seed):
    project, chance, outside = rig.project, random.Random(seed), rig.side
    for name in NAMES:
        (outside / name).write_text("not ours")
    untouched = contents(outside)
    project.write(".gitignore", IGNORE)
    rig.job()

    def seen(top):
        """By a fresh index, so that it owes nothing to the code under test."""
        git = ("git", f"--git-dir={project.root}/.git", f"--work-tree={top}", "-C", top)
        listed = project.run(
            *git, "ls-files", "-zo", "--exclude-standard", env={"GIT_INDEX_FILE": "/nowhere"}
        )
        return contents(top, listed.stdout.split("\0")[:-1])

    for _ in range(12):
        for _ in range(chance.randint(0, 8)):
            meddle(project.root, chance, outside)
        if chance.random() < 0.3:
            project.commit()
        if chance.random() < 0.15:
            shutil.rmtree(project.root / ".gates", ignore_errors=True)
        rig.attempt(only=("sync",))
        assert seen(rig.tree) == seen(project.root) != {}
        assert contents(outside) == untouched
        for _ in range(chance.choice([0, 0, 3, 8])):
            meddle(rig.tree, chance, outside)


@given(st.dictionaries(st.integers(0, 999), st.tuples(*[st.sampled_from([UNSETTLED, 1, 2])] * 2)))
def test_a_file_is_suspect_unless_its_stamp_is_equal_and_settled(stamps):
    now, then = (array("q", [stamps.get(n, (1, 1))[side] for n in range(1000)]) for side in (0, 1))
    trusted = [(1, 1), (2, 2)]
    assert list(mirror.differing(now, then)) == sorted(n for n in stamps if stamps[n] not in trusted)


def test_only_changes_travel(rig, relay):
    for number in range(200):
        rig.project.write(f"src/{number}", os.urandom(5000))
    rig.job()
    assert rig.attempt()["sync"].note == "201 sent, 0 removed"
    unchanged, relay.sent = (rig.tree / "src/2").stat().st_mtime_ns, 0
    rig.project.write("src/1", "new")
    (rig.project.root / "src/2").touch()
    (rig.project.root / "src/3").unlink()
    assert rig.attempt()["sync"].note == "1 sent, 1 removed"
    assert relay.sent < 50_000 and (rig.tree / "src/2").stat().st_mtime_ns == unchanged


def test_ignored_files_stay_where_they_are_unless_listed(rig):
    rig.project.write(".gitignore", IGNORE + ".env\n")
    for path in ("build/local", "x.log", "keep.log", ".env"):
        rig.project.write(path, "here")
    job = "mkdir -p build new/deep .cache; touch build/cache new/y.log new/deep/stray .cache/a"
    job += "; echo '*' > .cache/.gitignore"
    rig.job(job, include=[".env"])
    rig.attempt()
    assert (rig.tree / ".env").read_text() == "here"
    rig.job()
    rig.attempt()
    kept = {".cache/.gitignore", ".cache/a", "build/cache", "new/y.log"}
    assert set(contents(rig.tree)) == {".gitignore", "catalog.yaml", "keep.log", *kept}
    assert not (rig.tree / "new/deep").exists()


def test_what_git_says_in_passing_does_not_stop_a_sync(project, monkeypatch):
    monkeypatch.setenv("GIT_TRACE", "1")
    assert Worktree(project.root, b"", array("q"), ()).ignored(["made-on-the-box"]) == set()


def test_submodules_travel_with_their_own_changes_and_rules(rig, tmp_path):
    library = Project(tmp_path / "library")
    library.write(".gitignore", "*.o\n")
    library.write("lib.c", "committed")
    library.commit()
    rig.project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor/lib")
    for name in ("lib.c", "new.c", "local.o"):
        rig.project.write(f"vendor/lib/{name}", "edited")
    rig.job("cd vendor/lib; ls; cat lib.c; touch box.o stray")
    rig.attempt()
    rig.attempt()
    assert rig.out == "box.o\nlib.c\nnew.c\nedited\n"
    rig.job("echo box > vendor/lib/lib.c", fetch=["vendor/**"])
    assert rules(rig.attempt()["fetch"]) == ["fetch:refused"]


def test_an_interrupted_sync_heals(rig, relay):
    rig.job()
    for generation in range(2):
        for number in range(40):
            rig.project.write(f"{generation}/{number}", os.urandom(200_000))
            rig.project.write(f"both/{number}", os.urandom(200_000))
        relay.limit = relay.sent + 12_000_000
        assert rules(rig.attempt("inconclusive")["sync"]) == ["ssh:lost"]
        relay.limit = float("inf")
        shutil.rmtree(rig.project.root / str(generation))
        rig.attempt()
        assert contents(rig.tree) == contents(
            rig.project.root, ["catalog.yaml", *(f"both/{n}" for n in range(40))]
        )


def test_each_checkout_has_its_own_folder_and_a_strangers_is_refused(rig, tmp_path):
    rig.job()
    rig.attempt()
    folder = rig.tree.parent
    twin = Project(tmp_path / "elsewhere" / rig.project.root.name)
    twin.write("catalog.yaml", rig.project.read("catalog.yaml"))
    twin.gates("remote", "run", "e2e")
    assert len(list(rig.workdir.glob("*/tree"))) == 2
    (folder / "owner").unlink()
    (folder / "tree/precious").write_text("theirs")
    assert "was not made by" in rig.attempt("inconclusive")["lock"].findings[0].message
    assert (folder / "tree/precious").exists()


@pytest.mark.parametrize("shallow", [False, True])
def test_a_job_can_have_a_repository(rig, tmp_path, shallow):
    origin = Project(tmp_path / "origin")
    for text in ("1", "2"):
        origin.write("file", text)
        origin.commit(f"commit {text}")
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{origin.git('rev-parse', 'HEAD')},vendor/lib")
    origin.git("commit", "-q", "-m", "a submodule that is never checked out")
    origin.git("tag", "-a", "v1", "-m", "first")
    shutil.rmtree(rig.project.root)
    origin.git("clone", "-q", *["--depth=1"] * shallow, f"file://{origin.root}", rig.project.root)
    look = "git fsck --no-dangling; git status --short --branch | cut -d. -f1; git describe"
    look += "; git log --format=%s origin/main"
    rig.job(look, git=True)
    for text in ("3", "4"):
        rig.project.commit(f"commit {text}")
        rig.project.write("file", text)
        rig.attempt()
        assert rig.out == rig.project.run("bash", "-c", look, expect=0).stdout
    rig.job("git rev-parse HEAD")
    rig.attempt("failed")
