"""Tests of check_imports.py on minimal crates."""

import pytest
from check_imports import find_violations

TWO_MODULES = {"lib": "mod a; mod b; pub use a::A;", "a": "", "b": ""}
NESTED_MODULES = {"lib": "mod a; mod b;", "a/mod": "mod inner; pub use inner::Inner;", "a/inner": "", "b": ""}


@pytest.fixture
def check_crate(tmp_path):
    """Writes the sources, keyed by path under `src` without `.rs`, and returns the violations."""

    def check(sources):
        for name, source in sources.items():
            file = tmp_path / "src" / f"{name}.rs"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source, encoding="utf-8")
        return list(find_violations(tmp_path))

    return check


@pytest.mark.parametrize(
    "sources",
    [
        TWO_MODULES | {"b": "use crate::a::{self, A as Alias}; use std::fmt;"},
        NESTED_MODULES | {"b": "use crate::a::Inner;"},
        NESTED_MODULES | {"a/inner": "use super::Outer;"},
        NESTED_MODULES
        | {"a/mod": "mod inner; use inner::Inner;", "a/inner": "pub(in crate::a) struct Inner;"},
    ],
)
def test_one_way_imports_pass(check_crate, sources):
    assert check_crate(sources) == []


@pytest.mark.parametrize(
    "source",
    [
        "// use crate::b::B;",
        "/* use crate::b::B; */",
        'const TEXT: &str = "crate::b::B";',
        'const TEXT: &str = r#"" crate::b::B"#;',
        "#[cfg(test)] use crate::b::{B, C};",
        "#[cfg(test)] mod tests { fn f() {} use crate::b::B; }",
        '#[cfg(all(test, feature = "x"))] pub(crate) mod tests { use crate::b::B; }',
        "struct A; mod inline { use super::A; }",
    ],
)
def test_comments_literals_tests_and_local_items_are_exempt(check_crate, source):
    assert check_crate(TWO_MODULES | {"a": source}) == []


@pytest.mark.parametrize(
    "source",
    [
        "use crate::b::B;",
        "use super::b::*;",
        "use crate::{a::A, b::{B, C}};",
        "fn f() { crate::b::g() }",
        "pub use crate::b::B; type Alias = B;",
        "#[cfg(test)] mod tests {} use crate::b::B;",
        "mod inline { use super::super::b::B; }",
        'const SEPARATOR: &str = r"\\"; use crate::b::B; const EMPTY: &str = "";',
    ],
)
def test_import_of_later_module_fails(check_crate, source):
    violations = check_crate(TWO_MODULES | {"a": source})
    assert violations and all("declared later" in violation for violation in violations)


def test_cycle_between_parent_and_child_fails(check_crate):
    sources = NESTED_MODULES | {"a/mod": "mod inner; use inner::Inner;", "a/inner": "use super::Outer;"}
    (violation,) = check_crate(sources)
    assert violation.startswith("import cycle") and "inner.rs" in violation


def test_import_through_crate_root_fails(check_crate):
    (violation,) = check_crate(TWO_MODULES | {"b": "use crate::A;"})
    assert "imports A from the crate root" in violation
