"""Code of real crates that must not be lost on the rules."""

import pytest
from compiled import declarations_of

from stretto.rust import syntax
from stretto.rust.exact import tree
from stretto.rust.exact.function import analysed
from stretto.rust.exact.items import FileDeclarations
from stretto.rust.exact.varying import varying_names


def test_the_try_macro_of_2015_parses_and_keeps_its_text():
    source = b'fn read() -> Result<u8, E> { let byte = try!(next("try!")); try!(check(byte)); Ok(byte) }'
    root = syntax.parse(source)
    macros = [node.text for node in syntax.descendants(root) if node.type == "macro_invocation"]
    assert not root.has_error
    assert sorted(macros) == [b"try!(check(byte))", b'try!(next("try!"))']


def test_a_cast_before_less_or_equal_parses_and_keeps_its_operator():
    file = FileDeclarations(b"fn f(k: i16) -> bool { k as ::core::ffi::c_int <= 8 }")
    assert not file.has_errors
    assert tree.build(file.functions[0].node, ())["body"].tail.name == "<="


@pytest.mark.parametrize(
    ("declaration", "varies"),
    [
        ("enum Width { Fixed(usize), #[cfg(unix)] Auto }", False),
        ("enum Width { #[cfg(unix)] Fixed(usize), #[cfg(not(unix))] Fixed(u8) }", True),
        ("struct Width(#[cfg(unix)] u8, usize);", True),
        ("struct Width { fft_cfg: core::ffi::c_int, size: core::ffi::c_int }", False),
    ],
)
def test_a_type_varies_between_builds_only_if_a_members_type_can(declaration, varies):
    file = FileDeclarations(f"{declaration} struct Table {{ width: Width }}".encode())
    assert varying_names([file]) == ({"Width", "Table"} if varies else set())


def test_types_without_a_name_are_known_and_an_impl_argument_is_what_its_callers_give():
    source = b"""
        fn twice(words: impl Clone, noisy: impl Clone, shown: &dyn std::fmt::Debug) { let (one, other) = (|| 1, || 1); }
        #[derive(Clone)] struct Noisy; impl Drop for Noisy { fn drop(&mut self) {} }
        fn main() { twice(String::new(), Noisy, &1) }
    """
    package = declarations_of(source, "main.rs", checks_overflow=False)
    function = analysed(package, package.files["main.rs"].functions[0])
    found = {each.name: function.type_of.of_binding(each) for each in function.scopes.of.values()}
    assert all(each.is_known for each in found.values())
    assert len(set(found.values())) == 5
    assert [name for name, each in found.items() if function.types.is_plain(each)] == ["words"]
