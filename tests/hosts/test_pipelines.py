"""The pipelines of `gates init --ci`, with their `gates` commands run on a pull request."""

import os

import pytest
import yaml

pytestmark = pytest.mark.slow


def test_both_hosts_get_check_proof_and_journeys_and_nothing_is_overwritten(project):
    project.write(".gitignore", "__pycache__\n")
    project.write(".gitlab-ci.yml", "mine: {script: x}\n")
    project.write("requirements.txt", "flask\n")
    project.write("app.py", "from flask import Flask\n\napp = Flask(__name__)\n")
    project.write("test_app.py", "def test_app():\n    import app\n")
    base = project.commit()
    assert "include: .gitlab/gates.yml" in project.gates("init", "--ci", "gitlab").stdout
    project.gates("init", "--ci", "github")
    assert "was kept" in project.gates("init", "--ci", "github").stdout
    assert project.read(".gitlab-ci.yml") == "mine: {script: x}\n"
    project.commit()

    gitlab = yaml.safe_load(project.read(".gitlab/gates.yml"))
    assert list(gitlab) == [".gates", "gates:check", "gates:proof", "gates:journeys"]
    assert gitlab[".gates"]["before_script"][1:] == ["pip install pytest", "pip install -r requirements.txt"]
    github = yaml.safe_load(project.read(".github/workflows/gates.yml"))["jobs"]
    assert list(github) == ["check", "proof", "journeys"]
    assert "nox-gates[cache,qa] @" in github["journeys"]["steps"][2]["run"]

    # With no team cache, GitHub gives its variables as empty texts.
    env = {
        "TARGET": base,
        "GATES_CACHE_URL": "",
        "GATES_CACHE_WRITE": "0",
        "CI_PROJECT_DIR": os.fspath(project.root.parent),
    }
    for line in (github["check"]["steps"][-1]["run"], gitlab["gates:proof"]["script"][-1]):
        assert "warning" not in project.run("bash", "-c", line, env=env, expect=0).stderr


@pytest.mark.parametrize(
    ("pinned", "on_gitlab", "on_github"), [("v18.20\n", "18.20", "18.20"), ("lts/iron\n", "lts", "lts/iron")]
)
def test_both_hosts_install_the_node_that_the_project_pins(project, pinned, on_gitlab, on_github):
    project.write("package.json", '{"scripts": {"lint": "eslint"}}')
    project.write(".nvmrc", pinned)
    project.gates("init", "--ci", "gitlab")
    project.gates("init", "--ci", "github")
    gitlab = yaml.safe_load(project.read(".gitlab-ci.yml"))
    assert f"nodeenv --node={on_gitlab} /opt/node" in gitlab[".gates"]["before_script"]
    steps = yaml.safe_load(project.read(".github/workflows/gates.yml"))["jobs"]["check"]["steps"]
    assert steps[2]["with"] == {"node-version": on_github}
