"""What a Python file says, whatever its comments, docstrings and layout, and whichever Python reads it."""

import ast
import hashlib
import itertools
from collections.abc import Iterator
from importlib.util import resolve_name


def syntax_hash(tree: ast.AST) -> str:
    """`ast.dump` and `ast.unparse` will not do: their text differs between Python 3.11, 3.12 and 3.13."""
    return hashlib.sha256(_text(tree).encode()).hexdigest()[:12]


def imports(tree: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """The local and the full name of all that a module of `package` imports, inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Call) and _calls_import_module(node):
            # Its argument may choose between several names.
            names = (part.value for part in ast.walk(node.args[0]) if isinstance(part, ast.Constant))
            for name in map(str, names):
                yield "", package + name if name.startswith(".") else name


def _calls_import_module(call: ast.Call) -> bool:
    function = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
    return function == "import_module" and bool(call.args)


def _text(node: object) -> str:
    if isinstance(node, list):
        return f"[{','.join(_text(item) for item in node if not _does_nothing(item))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return _formatted_text(node)
    if not isinstance(node, ast.AST):
        return ascii(node)
    # A field that a later Python adds is empty in code that an earlier one can read.
    fields = (f"{name}={_text(value)}" for name, value in ast.iter_fields(node) if value not in (None, []))
    return f"{type(node).__name__}({','.join(fields)})"


def _formatted_text(node: ast.JoinedStr) -> str:
    """Pythons differ in where they split the plain text of an f-string, and in keeping empty pieces."""
    pieces: list[str] = []
    for is_plain, group in itertools.groupby(node.values, lambda piece: isinstance(piece, ast.Constant)):
        if not is_plain:
            pieces += map(_text, group)
        elif plain := "".join(ast.literal_eval(piece) for piece in group):
            pieces.append(ascii(plain))
    return "+".join(pieces)


def _does_nothing(node: object) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)
