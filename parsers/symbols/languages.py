"""Which nodes of each tree-sitter grammar are definitions. To add a language, add a row to `_LANGUAGES`.

The grammars ship a `tags.scm` with a like purpose, but it marks names to jump to, and prov needs whole spans. It ends a
C function at its parameters, leaves out decorators, and lacks TypeScript's types and enums, C++'s namespaces and most
languages' constants.
"""

import os
from typing import NamedTuple

VARIABLE = "variable"  # the kind of a constant or a variable, outside any function
BINDING = "binding"  # in JavaScript: its kind is that of its value, a function, a class or an object that holds some


class Symbol(NamedTuple):
    name: str  # qualified, such as "Class.method"
    kind: str
    start: int  # lines count from 1, and take in decorators and attributes
    end: int  # inclusive


class Language(NamedTuple):
    grammar: str  # the module, less its `tree_sitter_`, and the function in it
    extensions: str
    kinds: dict[str, str]  # by node type
    variables: tuple[str, ...]  # node types that declare constants or variables
    leaves: tuple[str, ...] = ()  # node types with no definition inside, which need no walk


_JAVASCRIPT_VARIABLES = ("variable_declarator", "field_definition", "public_field_definition")
_JAVASCRIPT = {
    "function_declaration": "function",
    "generator_function_declaration": "function",
    "function_signature": "function",
    "method_definition": "method",
    "method_signature": "method",
    "abstract_method_signature": "method",
    "class_declaration": "class",
    "abstract_class_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "type_alias_declaration": "type",
    "internal_module": "module",
    "module": "module",
    "variable_declarator": BINDING,
    "field_definition": BINDING,
    "public_field_definition": BINDING,
    "pair": BINDING,
    "assignment_expression": BINDING,
    "export_statement": BINDING,
}
_GO = {
    "function_declaration": "function",
    "method_declaration": "method",
    "method_elem": "method",
    "type_spec": "type",
    "type_alias": "type",
}
_RUST = {
    "function_item": "function",
    "function_signature_item": "function",
    "struct_item": "struct",
    "union_item": "struct",
    "enum_item": "enum",
    "trait_item": "trait",
    "impl_item": "impl",
    "type_item": "type",
    "mod_item": "module",
    "macro_definition": "macro",
}
_C = {
    "function_definition": "function",
    "struct_specifier": "struct",
    "union_specifier": "struct",
    "enum_specifier": "enum",
    "type_definition": "type",
    "preproc_function_def": "macro",
}
_CPP = _C | {"class_specifier": "class", "namespace_definition": "namespace", "alias_declaration": "type"}
_JAVA = {
    "method_declaration": "method",
    "constructor_declaration": "method",
    "compact_constructor_declaration": "method",
    "class_declaration": "class",
    "record_declaration": "class",
    "interface_declaration": "interface",
    "annotation_type_declaration": "interface",
    "enum_declaration": "enum",
}
_C_SHARP = _JAVA | {
    "destructor_declaration": "method",
    "local_function_statement": "function",
    "property_declaration": "property",
    "struct_declaration": "struct",
    "delegate_declaration": "type",
    "namespace_declaration": "namespace",
    "file_scoped_namespace_declaration": "namespace",
}
_RUBY = {"method": "function", "singleton_method": "method", "class": "class", "module": "module"}

_LANGUAGES = (
    Language(
        "python.language",
        ".py .pyi .pyw",
        {"function_definition": "function", "class_definition": "class"},
        variables=("expression_statement",),
        leaves=("expression_statement", "return_statement", "assert_statement", "call", "parameters"),
    ),
    Language("javascript.language", ".js .jsx .mjs .cjs", _JAVASCRIPT, _JAVASCRIPT_VARIABLES),
    Language("typescript.language_typescript", ".ts .mts .cts", _JAVASCRIPT, _JAVASCRIPT_VARIABLES),
    Language("typescript.language_tsx", ".tsx", _JAVASCRIPT, _JAVASCRIPT_VARIABLES),
    Language("go.language", ".go", _GO, variables=("const_spec", "var_spec")),
    Language("rust.language", ".rs", _RUST, variables=("const_item", "static_item")),
    Language("java.language", ".java", _JAVA, variables=("field_declaration", "constant_declaration")),
    Language("c.language", ".c", _C, variables=("declaration", "preproc_def")),
    Language(
        "cpp.language",  # it reads C's headers too
        ".h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .inl",
        _CPP,
        variables=("declaration", "preproc_def", "field_declaration"),
    ),
    Language("c_sharp.language", ".cs", _C_SHARP, variables=("field_declaration",)),
    Language("ruby.language", ".rb .rake .gemspec", _RUBY, variables=("assignment",)),
)
_BY_EXTENSION = {extension: language for language in _LANGUAGES for extension in language.extensions.split()}


def language_of(path: str) -> Language | None:
    extension = os.path.splitext(path)[1]
    return _BY_EXTENSION.get(extension.lower())
