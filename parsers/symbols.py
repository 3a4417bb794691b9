"""The definitions in a source file, so that an answer can name the function around a line and find one by name.

Each language is a row of a table. Its grammar loads only when a file needs it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node


class Symbol(NamedTuple):
    name: str  # qualified, such as "Class.method"
    kind: str
    start: int  # lines count from 1, and take in decorators and attributes
    end: int  # inclusive


class _Language(NamedTuple):
    grammar: str  # module and function
    extensions: str
    kinds: dict[str, str]  # by node type
    barren: tuple[str, ...] = ()  # node types that can hold no definition, so need no walk


def _kinds(**node_types: str) -> dict[str, str]:
    return {node: kind for kind, nodes in node_types.items() for node in nodes.split()}


# A binding is a definition if its value is a function or class, or an object that may hold some.
_SCRIPT = _kinds(
    function="function_declaration generator_function_declaration function_signature",
    method="method_definition method_signature abstract_method_signature",
    interface="interface_declaration",
    enum="enum_declaration",
    type="type_alias_declaration",
    module="internal_module module",
    binding="variable_declarator field_definition public_field_definition pair assignment_expression export_statement",
) | {"class_declaration": "class", "abstract_class_declaration": "class"}
_C = _kinds(
    function="function_definition",
    struct="struct_specifier union_specifier",
    enum="enum_specifier",
    type="type_definition",
    macro="preproc_function_def",
)
_MANAGED = _kinds(
    method="method_declaration constructor_declaration compact_constructor_declaration destructor_declaration",
    interface="interface_declaration annotation_type_declaration",
    enum="enum_declaration",
) | {"class_declaration": "class", "record_declaration": "class"}
_LANGUAGES = (
    _Language(
        "python.language",
        ".py .pyi .pyw",
        {"function_definition": "function", "class_definition": "class"},
        ("expression_statement", "return_statement", "assert_statement", "call", "parameters"),
    ),
    _Language("javascript.language", ".js .jsx .mjs .cjs", _SCRIPT),
    _Language("typescript.language_typescript", ".ts .mts .cts", _SCRIPT),
    _Language("typescript.language_tsx", ".tsx", _SCRIPT),
    _Language(
        "go.language",
        ".go",
        _kinds(function="function_declaration", method="method_declaration method_elem", type="type_spec type_alias"),
    ),
    _Language(
        "rust.language",
        ".rs",
        _kinds(
            function="function_item function_signature_item",
            struct="struct_item union_item",
            enum="enum_item",
            trait="trait_item",
            impl="impl_item",
            type="type_item",
            module="mod_item",
            macro="macro_definition",
        ),
    ),
    _Language("java.language", ".java", _MANAGED),
    _Language("c.language", ".c", _C),
    _Language(
        "cpp.language",  # it reads C's headers too
        ".h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .inl",
        _C | {"class_specifier": "class", "namespace_definition": "namespace", "alias_declaration": "type"},
    ),
    _Language(
        "c_sharp.language",
        ".cs",
        _MANAGED
        | _kinds(
            function="local_function_statement",
            property="property_declaration",
            struct="struct_declaration",
            type="delegate_declaration",
            namespace="namespace_declaration file_scoped_namespace_declaration",
        ),
    ),
    _Language(
        "ruby.language",
        ".rb .rake .gemspec",
        {"method": "function", "singleton_method": "method", "class": "class", "module": "module"},
    ),
)
_BY_EXTENSION = {extension: language for language in _LANGUAGES for extension in language.extensions.split()}
_VALUES = _kinds(function="arrow_function function_expression generator_function", object="object") | {"class": "class"}
_SEE_THROUGH = ("parenthesized_expression", "as_expression", "satisfies_expression")
_WRAPPERS = (
    *("decorated_definition", "export_statement", "ambient_declaration", "lexical_declaration"),
    *("variable_declaration", "template_declaration"),
)
_HAVE_METHODS = ("class", "struct", "interface", "trait", "impl", "object")
_NAME_LIMIT = 500  # deeper nesting than this is generated code, and names would grow with its square


def supported(path: str) -> bool:
    return _language(path) is not None


def symbols(path: str, source: bytes) -> list[Symbol]:
    """The file's definitions in order, outer before inner; none if its language is not supported."""
    if not (language := _language(path)):
        return []
    from tree_sitter import Language, Parser

    module, _, function = language.grammar.partition(".")
    tree = Parser(Language(getattr(import_module("tree_sitter_" + module), function)())).parse(source)
    found: list[Symbol] = []
    stack: list[tuple[Node, Symbol | None, int | None]] = [(tree.root_node, None, None)]
    while stack:
        node, outer, first = stack.pop()
        node_type = node.type
        if node_type in language.kinds and (symbol := _symbol(node, language.kinds[node_type], outer, first)):
            found.append(outer := symbol)
        children = []
        lead = (node.start_point[0] if first is None else first) if node_type in _WRAPPERS else None
        for child in node.named_children:
            if (kind := child.type) in ("decorator", "attribute_item"):  # these stand before their definition
                lead = child.start_point[0] if lead is None else lead
            elif not child.is_extra or child.is_error:
                if child.named_child_count and (kind not in language.barren or child.has_error):
                    children.append((child, outer, lead))
                if kind != "template_parameter_list":
                    lead = None
        stack += reversed(children)
    return found


def find(symbols: Sequence[Symbol], name: str) -> list[Symbol]:
    """The definitions with this qualified name or, failing that, those whose names end with it."""
    wanted = _dotted(name)
    named = [(_dotted(symbol.name), symbol) for symbol in symbols]
    found = [symbol for own, symbol in named if own == wanted]
    found = found or [symbol for own, symbol in named if own.endswith("." + wanted)]
    return [symbol for symbol in found if symbol.kind != "impl"] or found  # a type's name means the type itself


def enclosing(symbols: Sequence[Symbol], line: int) -> Symbol | None:
    """The innermost definition that holds the line."""
    around = [symbol for symbol in reversed(symbols) if symbol.start <= line <= symbol.end]
    return min(around, key=lambda symbol: symbol.end - symbol.start, default=None)


def _language(path: str) -> _Language | None:
    return _BY_EXTENSION.get(os.path.splitext(path)[1].lower())


@lru_cache(maxsize=4096)
def _dotted(name: str) -> str:
    return ".".join(part for part in name.replace("::", ".").replace("#", ".").split(".") if part)


def _symbol(node: Node, kind: str, outer: Symbol | None, first: int | None) -> Symbol | None:
    if kind == "binding":
        kind = _bound(_field(node, "value", "right"), outer)
    elif node.type.endswith("_specifier") and not _field(node, "body"):  # `struct point p;` only mentions the type
        return None
    if not kind or not (name := _name(node)):
        return None
    if kind == "function" and outer and outer.kind in _HAVE_METHODS:
        kind = "method"
    if outer and outer.name.rpartition(".")[2] == name and outer.kind == "type":  # `typedef struct a {...} a`
        return None
    name = f"{outer.name}.{name}" if outer else name
    start = node.start_point[0] if first is None else first
    return Symbol(name, kind, start + 1, _last_line(node)) if len(name) <= _NAME_LIMIT else None


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column else row


def _bound(value: Node | None, outer: Symbol | None) -> str:
    """The kind of definition that binding a name to this value makes, if any."""
    local = outer is not None and outer.kind in ("function", "method")
    while value and value.type not in _VALUES:
        if value.type in _SEE_THROUGH:
            value = value.named_child(0)
        elif value.type == "call_expression" and (arguments := _field(value, "arguments")):
            # `memo(() => ...)` defines a function, but inside one, `items.map(item => ...)` is only a step.
            wraps = not local or _text(_field(value, "function")).endswith("useCallback")
            value = arguments.named_child(0) if wraps and arguments.named_child_count else None
            value = None if value and value.type == "object" else value
        else:
            return ""
    kind = _VALUES[value.type] if value else ""
    return "" if kind == "object" and (local or not value or not _holds_code(value)) else kind


def _holds_code(value: Node) -> bool:
    members = ((_field(member, "value") or member).type for member in value.named_children)
    return any(member == "method_definition" or _VALUES.get(member) == "function" for member in members)


def _name(node: Node) -> str:
    if node.type == "export_statement":
        value = _field(node, "value")
        return (_text(_field(value, "name")) if value else "") or "default"
    target = _field(node, "name", "declarator", "property", "key", "left", "type")
    if target and target.type.endswith("_pattern"):
        return ""
    name = _plain(target)
    if node.type == "assignment_expression":
        name = name.replace(".prototype.", ".").removeprefix("this.").removeprefix("module.").removeprefix("exports.")
    elif node.type == "destructor_declaration":
        name = "~" + name
    elif (receiver := _field(node, "receiver")) and (parameter := receiver.named_child(0)):
        name = f"{_plain(_field(parameter, 'type'))}.{name}"
    return name


def _plain(node: Node | None) -> str:
    """A name without the pointers, parameters and type arguments around it."""
    parts = []
    while node:
        if node.type == "qualified_identifier":
            scope = _field(node, "scope")
            parts.append(_text(scope and (_field(scope, "name") or scope)))
            node = _field(node, "name")
        elif node.type in ("generic_type", "reference_type", "template_function", "template_type"):
            node = _field(node, "type", "name")
        elif node.type.endswith("_declarator") or node.type == "pointer_type":
            node = _field(node, "declarator", "type") or next(iter(node.named_children), None)
        else:
            text = _text(node).partition("(")[0] if node.type == "operator_cast" else _text(node)
            parts.append(" ".join(text.split()).strip("\"'").replace("::", "."))
            break
    return ".".join(filter(None, parts))


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
