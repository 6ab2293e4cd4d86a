"""A user's Python file less what cannot change a score, so that two versions of it can be compared."""

import ast
import os
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

from ...common.errors import InputError

_DRAWING = "matplotlib"
_SCRIPT_GUARD = "__name__ == '__main__'"


class _Stripper(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node  # a docstring

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if (node.module or "").split(".")[0] == _DRAWING else node

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if all(alias.name.split(".")[0] == _DRAWING for alias in node.names) else node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        methods = {part.name: part for part in node.body if isinstance(part, ast.FunctionDef)}
        if "robot" in methods and "draw" in methods:
            node.body.remove(methods["draw"])
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return (
            None if ast.unparse(node.test) == _SCRIPT_GUARD and not node.orelse else self.generic_visit(node)
        )

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            vars(node)["body"] = [ast.Pass()]
        return node


def bare_source(source: str | bytes) -> str:
    """Without comments, docstrings, layout, a task's `draw` and its library, and what runs only as a script."""
    return ast.unparse(_Stripper().visit(ast.parse(source)))


def bare_sources(files: Iterable[Path], folder: Path) -> dict[str, str]:
    """By their paths from `folder`."""
    sources = {}
    for file in sorted(files):
        try:
            sources[Path(os.path.relpath(file, folder)).as_posix()] = bare_source(file.read_bytes())
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}: {error.msg}") from error
    return sources


def first_change(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """Both are parsed by this Python, so it does not matter which one wrote the old."""
    for name in sorted(old.keys() & new.keys()):
        bodies = ast.parse(old[name]).body, ast.parse(new[name]).body
        if change := _changed_statement(*bodies):
            return f"{name}: {change}"
    return None  # a file that came or went counts only through the code that uses it


def _changed_statement(old: list[ast.stmt], new: list[ast.stmt]) -> str | None:
    for was, now in zip_longest(old, new):
        if was and now and ast.compare(was, now):
            continue
        if now is None or (was and any(ast.compare(now, other) for other in old) and len(new) < len(old)):
            return f"`{_head(was)}` is gone"
        if was is None or any(ast.compare(was, other) for other in new):
            return f"`{_head(now)}` is new or has moved"
        if _head(was) != _head(now):
            return f"`{_head(was)}` is now `{_head(now)}`"
        inner = _changed_statement(getattr(was, "body", []), getattr(now, "body", []))
        return inner or f"`{_head(now)}` has changed"
    return None


def _head(statement: ast.stmt) -> str:
    line = ast.unparse(statement).partition("\n")[0]
    return line if len(line) <= 100 else f"{line[:97]}..."
