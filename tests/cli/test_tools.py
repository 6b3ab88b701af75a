"""What other programs use: the schema, errors as JSON, the skill file and completion."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from click.shell_completion import BashComplete
from sklearn.linear_model import LogisticRegression

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import parse_recipe
from workbench.base.step_catalog import step_classes
from workbench.cli.main import COMMANDS, commands

ROOT = Path(__file__).parents[2]
LEAST = {"format": 2, "data": {"path": "rows.csv"}}


def written_recipes():
    """The samples', and the manual's, of which some show only a part."""
    texts = [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("sample_data/*.toml"))]
    for page in sorted(ROOT.glob("docs/*.md")):
        texts += re.findall("```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    for text in texts:
        plain = LEAST | tomllib.loads(text)
        plain["data"] = LEAST["data"] | plain["data"]
        try:
            yield plain, parse_recipe(plain)
        except WorkbenchError:  # such as keys.toml
            continue


@pytest.fixture
def schema(cli):
    return cli("schema", "--json").json


def test_the_schema_takes_recipes_as_they_are_written_and_as_they_are_saved(schema):
    jsonschema.Draft202012Validator.check_schema(schema["recipe"])
    validator, recipes = jsonschema.Draft202012Validator(schema["recipe"]), list(written_recipes())
    assert len(recipes) > 12
    for plain, recipe in recipes:
        validator.validate(plain)
        validator.validate(recipe.plain())
    validator.validate(LEAST | {"goal": {"positive": 1, "series": "shop", "control": 0}})
    assert len(schema["recipe"]["$defs"]["Step"]["oneOf"]) == len(step_classes())


@pytest.mark.parametrize(
    "fault",
    [
        {"goal": {"traget": "y"}},
        {"validation": {"folds": 1}},
        {"steps": [{"op": "no_such"}]},
        {"steps": [{"op": "filter_rows"}]},
        {"steps": [{"op": "drop_columns", "columns": ["a"], "where": "a > 1"}]},
        {"format": 3},
    ],
)
def test_the_schema_refuses_what_the_reader_does(schema, fault):
    with pytest.raises(WorkbenchError):
        parse_recipe(LEAST | fault)
    assert not jsonschema.Draft202012Validator(schema["recipe"]).is_valid(LEAST | fault)


def test_the_schema_has_the_flags_of_each_commands_help(schema, cli):
    assert list(schema["commands"]) == list(COMMANDS)
    for name, command in schema["commands"].items():
        shown = set(re.findall(r"^  (--[\w-]+)", cli(name, "--help").stdout, re.M))
        assert set(command["flags"]) == shown
    assert schema["commands"]["check"]["flags"]["--fail-on"]["choices"][-1] == "error"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "absent.csv"], "absent.csv"),
        (["check", "rows.csv", "--target", "z"], "`z`"),
        (["run", "rows.csv", "--budget", "soon"], "--budget"),
        (["profile", "rows.csv", "--no-such"], "--no-such"),
        (["profile", "rows.csv", "--memory", "lots"], "lots"),
        (["runs"], "PROJECT"),
        (["chek", "rows.csv"], "`chek`"),
    ],
)
def test_with_json_an_error_is_json(cli, arguments, cause):
    Path("rows.csv").write_text("x,y\n1,2\n")
    done = cli(*arguments, "--json")
    assert done.exit_code == 2 and cause in done.json["error"] and cause in done.stderr
    assert cli(*arguments).stdout == ""


def test_a_fault_of_our_own_is_json_too_and_no_finding(cli, monkeypatch):
    monkeypatch.setattr("workbench.base.recipe_schema.recipe_schema", lambda: 1 / 0)
    done = cli("schema", "--json")
    assert done.exit_code == 2 and "ZeroDivisionError" in done.json["error"]


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["bill", "months", "age"])
    chance = 1 / (1 + np.exp(frame.months - frame.bill))
    return frame.assign(churn=np.where(rng.random(rows) < chance, "yes", "no"))


def test_each_command_of_the_skill_runs_and_its_gates_stop_a_leak(cli):
    train, new = customers(500, 0), customers(400, 1)
    fitted = LogisticRegression().fit(train.drop(columns="churn"), train.churn)
    train.to_csv("train.csv", index=False)
    new.drop(columns="churn").to_csv("new.csv", index=False)
    mine = fitted.predict_proba(new.drop(columns="churn"))[:, 1]
    new.assign(mine=mine).to_csv("scored.csv", index=False)
    skill = cli("skill").stdout
    lines = "".join(re.findall("```sh\n(.*?)```", skill, re.S)).splitlines()
    given = [shlex.split(line)[1:] for line in lines]
    keys = set()
    for arguments in given:
        done = cli(*arguments, *["--models", "linear"] * (arguments[0] == "run"))
        assert done.exit_code == 0, (arguments, done.output)
        keys |= set(done.json) if "--json" in arguments else set()
    assert skill.startswith("---\nname: workbench\n") and {"findings", "comparisons"} <= keys

    train.assign(closed=train.churn == "yes").to_csv("train.csv", index=False)
    assert "target-leak" in [each["check"] for each in cli(*given[0]).json["findings"]]
    assert cli(*given[0]).exit_code == 1
    train.to_csv("train.csv", index=False)
    seen = train.assign(mine=fitted.predict_proba(train.drop(columns="churn"))[:, 1])
    seen.to_csv("scored.csv", index=False)
    assert cli(*given[1]).exit_code == 1


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ru", ["run", "runs"]),
        ("check rows.csv --fail", ["--fail-on"]),
        ("check rows.csv --fail-on w", ["warning"]),
        ("run rows.csv --target ", ["price", "pool"]),
        ("run rows.csv --drop price,po", ["price,pool"]),
        ("run absent.csv --target ", []),
        ("run ~/rows.csv --target ", ["price", "pool"]),
        (f"run {'long' * 99} --target ", []),
        ("run ro", ["file"]),
        ("runs p --data ro", ["file"]),
        ("tra", ["file"]),
        ("rows.csv --as", ["--ascii"]),
    ],
)
def test_completion(line, offered, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("rows.csv").write_text("price;pool;$(reboot);two words\n1;2;3;4\n5;6;7;8\n")
    *before, typed = line.split(" ")
    found = BashComplete(commands, {}, "workbench", "").get_completions(before, typed)
    assert [each.value if each.type == "plain" else each.type for each in found] == offered


def test_bash_completes_with_the_printed_script(cli, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    asking = "COMP_WORDS=(workbench pre); COMP_CWORD=1; _workbench_completion workbench"
    script = "\n".join([cli("completion", "bash").stdout, asking, 'echo "${COMPREPLY[@]}"'])
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["prepare", "predict"], done.stderr
