"""Loads a task from a user's Python file, named as `my_robot.py:Walker`."""

import inspect
import sys
from contextlib import redirect_stdout
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from ...common.errors import InputError
from ...common.files import MAX_SOURCE_BYTES, read_text, suggest
from ..robot.lint import place_of, refuse_exits, refuse_unrepeatable, refuse_unseeded_constants, signature_of
from ..robot.task import Task, describe_exception
from ..user_files.modules import TASK_MODULE_PREFIX, file_of, load_lazy_imports

_METHODS = ("robot", "recommended", "solved", "draw")


def names_a_file(name: str) -> bool:
    return name.lower().endswith(".py") or ".py:" in name.lower()


def script_of(name: str, folder: Path) -> Path | None:
    """The user's own Python file that a task's name stands for: a task file, or a Gymnasium module beside it."""
    if names_a_file(name):
        return folder / _file_and_class(name)[0]
    kind, *rest = (part.strip() for part in name.split(":"))
    return file_of(rest[0], folder) if kind.lower() == "gymnasium" and len(rest) == 2 else None


def _file_and_class(name: str) -> tuple[str, str]:
    file, _, class_name = (name, "", "") if name.lower().endswith(".py") else name.rpartition(":")
    return file, class_name


def load_task_class(name: str, folder: Path) -> type[Task]:
    """Runs the file afresh, so that an edit always takes effect."""
    file, class_name = _file_and_class(name)
    path = (folder / file).resolve()
    module = _run(path, read_text(path, MAX_SOURCE_BYTES))
    tasks = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Task) and value is not Task
    }
    if not tasks:
        raise InputError(f"{path} defines no subclass of Task")
    if class_name not in tasks:
        raise InputError(
            f"task.name must read {file}:CLASS, with a task of that file; {suggest(class_name, tasks)}"
        )
    if inspect.isabstract(tasks[class_name]):
        raise InputError(f"{path}: {class_name} has no method robot()")
    _check_methods(tasks[class_name])
    refuse_unrepeatable(tasks[class_name].robot)
    refuse_exits(*(getattr(tasks[class_name], method) for method in _METHODS))
    return tasks[class_name]


def _check_methods(task: type[Task]) -> None:
    """`solved` and `draw` are first called after work has been done."""
    for name in _METHODS:
        method, wanted = inspect.getattr_static(task, name), signature_of(getattr(Task, name)).parameters
        if inspect.isfunction(method):
            try:
                signature_of(method).bind(*wanted)
            except TypeError as error:
                raise InputError(f"{place_of(method)}: {name} must take ({', '.join(wanted)})") from error


def _run(path: Path, source: str) -> ModuleType:
    name = TASK_MODULE_PREFIX + path.stem
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = str(path)
    try:
        code = compile(source, str(path), "exec", dont_inherit=True)
        with redirect_stdout(sys.stderr):  # standard output is for results
            exec(code, vars(module))
            load_lazy_imports(module, path.parent)
    except SyntaxError as error:
        place = f"{error.filename}, line {error.lineno}" if error.lineno else path
        raise InputError(f"{place}: {error.msg}") from error
    except SystemExit as error:
        raise InputError(
            f"loading the task raised {describe_exception(error).rstrip(': ')}; "
            'put what is meant for a script under `if __name__ == "__main__":`'
        ) from error
    except Exception as error:
        raise InputError(f"loading the task raised {describe_exception(error)}") from error
    refuse_unseeded_constants(code, vars(module))
    return module
