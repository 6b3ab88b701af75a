"""No source file writes or deletes, except through a project or a `Destination`."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GUARDS = {
    "workbench/base/files.py",
    "workbench/base/locks.py",
    "workbench/base/project.py",
    "workbench/deploy/destination.py",
    "workbench/export/folder/place.py",
}
IN_THE_EXPORT = "it fills the new folder that `replacing_folder` yields"
TEMPORARY = "it is in a temporary folder of this process"
GIVEN_SCRATCH = "its callers give it a guard's scratch path"
STATE = "it is Workbench's own, in the state folder"
# A file, or one function of it, with the reason that no file of the user's can be there.
EXEMPT = {
    "workbench/export/folder/export.py": IN_THE_EXPORT,
    "workbench/export/folder/parts.py": IN_THE_EXPORT,
    "workbench/export/folder/related.py": IN_THE_EXPORT,
    "workbench/export/folder/standalone/running.py:write_csv": "it runs without a project",
    "workbench/deploy/retraining/challenge.py:_race_without_test": "its own scratch project",
    "workbench/export/onnx/trees.py": TEMPORARY,
    "workbench/api/findings.py:as_file": TEMPORARY,
    "workbench/sources/snapshot.py:run": TEMPORARY,
    "workbench/sources/snapshot.py:from_standard_input": TEMPORARY,
    "workbench/sources/snapshot.py:discard_fetched": TEMPORARY,
    "workbench/store.py:close": TEMPORARY,
    "workbench/problem/shaping.py:_streamed": TEMPORARY,
    "workbench/sources/spool.py:write_batches": GIVEN_SCRATCH,
    "workbench/deploy/writer.py:save_csv": GIVEN_SCRATCH,
    "workbench/export/report/drawing.py:draw": "it writes to a string",
    "workbench/sources/sampling.py:save": GIVEN_SCRATCH,
    "workbench/saved/files.py": "its callers name a project, or this test faults them",
    "workbench/data/plots.py:overlay": "it renames a Series",
    "workbench/tasks/forecast/history.py:_require_the_calendar": "it renames a Series",
    "workbench/sources/fingerprint.py:whole_digest": STATE,
    "workbench/forkserver.py": "it writes to /proc",
    "workbench/lessons/lesson.py:set_up": STATE,
    "workbench/base/recent.py:remember": STATE,
    "screens/shell.py:report_bug": STATE,
}

ON_ITS_OBJECT = {
    "unlink",
    "rmdir",
    "touch",
    "write_bytes",
    "write_text",
    "symlink_to",
    "hardlink_to",
}
ON_FIRST = {"rmtree", "to_csv", "to_parquet", "to_excel", "to_json", "to_html", "to_pickle"}
ON_FIRST |= {"to_feather", "ParquetWriter", "savefig", "save_screenshot", "write_parquet"}
ON_SECOND = {"copyfile", "copy2", "copytree", "write_batches", "_copy_renamed", "write_table"}
ALWAYS = {"os.remove", "os.unlink", "os.rename", "os.replace", "os.truncate", "shutil.move"}
ALWAYS |= {"shutil.copy", "np.save", "np.savez", "joblib.dump", "replacing", "write_text"}
NOT_PATHS = ("project", "home", "destination", "out")  # their `write_text` is the guard's


def written_by(call):
    """What a call writes or deletes, or None."""
    spelt, arguments = ast.unparse(call.func), call.args
    name, owner = spelt.rpartition(".")[2], getattr(call.func, "value", None)
    keywords = {each.arg: each.value for each in call.keywords}
    modes = [
        each for each in [*arguments[:2], keywords.get("mode")] if isinstance(each, ast.Constant)
    ]
    if spelt in ALWAYS or (spelt == "save_model" and len(arguments) < 3):
        return call
    if name == "write_text" and len(arguments) > 1:
        return None if ast.unparse(owner).endswith(NOT_PATHS[:2]) else owner
    if name == "write_text" and not keywords and ast.unparse(owner) in NOT_PATHS[2:]:
        return None
    if name in ON_ITS_OBJECT:
        return owner
    if name in ("open", "ZipFile") and any(
        str(each.value)[:1] in ("w", "a", "x") for each in modes
    ):
        return owner if name == "open" and owner else arguments[0]
    if name in ("rename", "replace") and len(arguments) == 1 and not keywords:
        is_name = isinstance(arguments[0], ast.Constant | ast.Dict | ast.Attribute)
        return call if owner and not is_name else None
    if name in ON_FIRST or (name == "save_model" and owner and owner.__dict__.get("id") != "self"):
        return arguments[0] if arguments else keywords.get("path")
    if name in ON_SECOND and len(arguments) > 1:
        return None if ast.unparse(arguments[1]) == "buffer" else arguments[1]
    return None


def guarded_names(function):
    """Those that hold the scratch path of `project.replacing` or `destination.writing`."""
    for node in ast.walk(function):
        if isinstance(node, ast.withitem) and node.optional_vars:
            name, value = node.optional_vars, node.context_expr
        elif isinstance(node, ast.Assign):
            name, value = node.targets[0], node.value
        else:
            continue
        if any(guard in ast.unparse(value) for guard in (".replacing(", ".writing(")):
            yield ast.unparse(name)


def unguarded(source):
    """The name of each function that writes around the guards, with the call."""
    for top in ast.parse(source).body:
        for function in top.body if isinstance(top, ast.ClassDef) else [top]:
            safe = set(guarded_names(function))
            for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
                if (target := written_by(call)) and ast.unparse(target) not in safe:
                    yield getattr(function, "name", ""), ast.unparse(call)


def test_nothing_is_written_or_deleted_around_the_guards():
    faults, needed = [], set()
    for path in [*ROOT.glob("workbench/**/*.py"), *ROOT.glob("screens/**/*.py")]:
        file = path.relative_to(ROOT).as_posix()
        for function, call in () if file in GUARDS else unguarded(path.read_text()):
            if exempt := {file, f"{file}:{function}"} & set(EXEMPT):
                needed |= exempt
            else:
                faults.append(f"{file}:{function}: {call}")
    assert not faults, "Write through Project.replacing or a Destination; delete by Project.delete."
    assert needed == set(EXEMPT)


@pytest.mark.parametrize(
    "line",
    [
        "path.unlink()",
        "shutil.rmtree(folder)",
        "os.remove(path)",
        "new.replace(path)",
        "path.write_text(text)",
        "out.write_text(text, encoding='utf-8')",
        "write_text(path, text)",
        "rows.to_csv(path)",
        "rows.to_parquet(out, index=False)",
        "open(path, 'w')",
        "path.open(mode='ab')",
        "shutil.copyfile(old, path)",
        "save_model(model, path)",
        "with replacing(out) as scratch: pass",
    ],
)
def test_each_way_around_is_noticed(line):
    assert list(unguarded(f"def export():\n    {line}"))
