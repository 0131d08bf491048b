"""Checks that imports in each crate go one way.

1. A module imports only modules that are declared before it.
2. No chain of imports leads from a file back to itself, as when a parent and its child use each other's items.
3. No import goes through a re-export at the crate root, which would hide the module that it depends on.

Unit tests are exempt. Usage: check_imports.py CRATE_DIRECTORY...
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ItemPath = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL
)
RESTRICTED_VISIBILITY = re.compile(r"\bpub\([^)]*\)")
TEST_ITEM = re.compile(r"#\[cfg\((?:test|all\(test\b[^\]]*)\)\]\s*(?:#\[[^\]]*\]\s*)*(?:pub )?(?:mod|use) ")
INLINE_MODULE = re.compile(r"\bmod \w+ \{")
MODULE_DECLARATION = re.compile(r"\bmod (\w+);")
USE_DECLARATION = re.compile(r"(\bpub )?\buse ([^;]+);")
QUALIFIED_PATH = re.compile(r"(?<![\w:$])\w+(?:::\w+)+")


@dataclass
class Module:
    file: Path
    children: list[str]
    imports: list[ItemPath] = field(default_factory=list)
    reexports: dict[str, ItemPath] = field(default_factory=dict)


def find_item_end(source: str, start: int) -> int:
    """Returns the offset after the `;` or `}` that ends the item at offset `start`."""
    depth = 0
    for match in re.compile(r"[{};]").finditer(source, start):
        depth += {"{": 1, "}": -1, ";": 0}[match[0]]
        if depth == 0:
            return match.end()
    return len(source)


def read_source(file: Path) -> str:
    """Returns the code of `file` without comments, literals and unit tests, and with inline modules flattened."""
    source = COMMENT_OR_LITERAL.sub("", file.read_text(encoding="utf-8"))
    source = RESTRICTED_VISIBILITY.sub("pub", source)
    while match := TEST_ITEM.search(source):
        source = source[: match.start()] + source[find_item_end(source, match.end()) :]
    while match := INLINE_MODULE.search(source):
        end = find_item_end(source, match.start())
        body = re.sub(r"(?<!::)\bsuper::", "self::", source[match.end() : end - 1]).replace(
            "self::super", "super"
        )
        source = source[: match.start()] + body + source[end:]
    return source


def expand_use_tree(tree: str) -> Iterator[tuple[str, ItemPath]]:
    """Yields the bound name and the path of each leaf, as in `a::{b, c::d as e}`."""
    prefixes: list[ItemPath] = [()]
    for text, delimiter in re.findall(r"([^{},]*)([{},]|$)", tree):
        path_text, _, alias = text.strip().partition(" as ")
        path = prefixes[-1] + tuple(filter(None, path_text.split("::")))
        if delimiter == "{":
            prefixes.append(path)
        elif path_text:
            path = path[:-1] if path[-1] == "self" else path
            yield alias or path[-1], path
        if delimiter == "}":
            prefixes.pop()


def make_absolute(path: ItemPath, origin: ItemPath, children: list[str]) -> ItemPath | None:
    """Returns `path`, written in module `origin`, from the crate root; or None if it leads out of the crate."""
    if path[0] == "crate":
        return path[1:]
    if path[0] not in ("self", "super", *children):
        return None
    depth = len(origin) - path.count("super")
    return origin[:depth] + tuple(segment for segment in path if segment not in ("self", "super"))


def load_modules(file: Path, name: ItemPath = ()) -> dict[ItemPath, Module]:
    source = read_source(file)
    module = Module(file, MODULE_DECLARATION.findall(source))
    body = MODULE_DECLARATION.sub("", USE_DECLARATION.sub("", source))
    for visibility, tree in USE_DECLARATION.findall(source):
        for alias, path in expand_use_tree(tree):
            if absolute := make_absolute(path, name, module.children):
                if visibility:
                    module.reexports[alias] = absolute
                if not visibility or re.search(rf"\b{re.escape(alias)}\b", body):
                    module.imports.append(absolute)
    for text in QUALIFIED_PATH.findall(body):
        if absolute := make_absolute(tuple(text.split("::")), name, module.children):
            module.imports.append(absolute)

    modules = {name: module}
    directory = file.parent if file.stem in ("lib", "mod") else file.with_suffix("")
    for child in module.children:
        leaf = directory / f"{child}.rs"
        modules |= load_modules(leaf if leaf.exists() else directory / child / "mod.rs", (*name, child))
    return modules


def find_defining_module(modules: dict[ItemPath, Module], path: ItemPath) -> ItemPath:
    name = next(path[:length] for length in range(len(path), -1, -1) if path[:length] in modules)
    reexport = modules[name].reexports.get(path[len(name)]) if name != path else None
    return find_defining_module(modules, reexport) if reexport else name


def find_violations(crate_directory: Path) -> Iterator[str]:
    modules = load_modules(crate_directory / "src" / "lib.rs")
    declaration_order = list(modules)
    dependencies: dict[Path, set[Path]] = {}
    for name, module in modules.items():
        for path in dict.fromkeys(module.imports):
            target = find_defining_module(modules, path)
            is_descendant = target[: len(name)] == name
            if name and path[:1] not in modules:
                yield f"{module.file}: imports {path[0]} from the crate root; import it from its own module"
            if not is_descendant and declaration_order.index(target) > declaration_order.index(name):
                yield f"{module.file}: imports {'::'.join(path)}, whose module is declared later"
            if target != name:
                dependencies.setdefault(module.file, set()).add(modules[target].file)
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        yield "import cycle: " + " -> ".join(map(str, reversed(error.args[1])))


if __name__ == "__main__":
    violations = [violation for argument in sys.argv[1:] for violation in find_violations(Path(argument))]
    sys.exit("\n".join(violations) or None)
