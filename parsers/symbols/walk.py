"""Parses a file and collects its definitions. The walk keeps its own stack, since generated code nests very deeply."""

from __future__ import annotations

from importlib import import_module
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from parsers.symbols import names
from parsers.symbols.languages import BINDING, VARIABLE, Language, Symbol
from parsers.symbols.names import field

_NAME_LIMIT = 500  # deeper nesting than this is generated code, and names would grow with its square
_FUNCTIONS = ("function", "method")
_HAVE_METHODS = ("class", "struct", "interface", "trait", "impl", "object")

# The rest are node types.
_DECORATORS = ("decorator", "attribute_item")  # these stand before their definition
# A definition starts where the one of these around it does.
_WRAPPERS = {
    "decorated_definition",
    "export_statement",
    "ambient_declaration",
    "lexical_declaration",
    "variable_declaration",
    "template_declaration",
}
# Variables in these are local, though no named function need be around them.
_LOCAL_SCOPES = {
    "arrow_function",
    "function_expression",
    "generator_function",
    "class_static_block",
    "for_statement",
    "func_literal",
    "compound_statement",
    "do_block",
}
_VALUE_KINDS = {
    "arrow_function": "function",
    "function_expression": "function",
    "generator_function": "function",
    "class": "class",
    "object": "object",
}
_TRANSPARENT = ("parenthesized_expression", "as_expression", "satisfies_expression")


class _Visit(NamedTuple):
    """A node that is yet to be looked at."""

    node: Node
    outer: Symbol | None  # the definition around it
    first_row: int | None  # of the decorators or wrappers that lead up to it, counting from 0
    is_local: bool


def definitions(language: Language, source: bytes) -> list[Symbol]:
    """In order, outer before inner."""
    found = []
    stack = [_Visit(_parse(language, source), outer=None, first_row=None, is_local=False)]
    while stack:
        visit = stack.pop()
        node_type = visit.node.type
        symbol = _definition(visit, language.kinds[node_type]) if node_type in language.kinds else None
        if symbol:
            found.append(symbol)
        elif node_type in language.variables and not visit.is_local:
            found += _variables(visit)
        if not _is_leaf(language, visit.node):
            stack += reversed(_children(language, visit, symbol))
    return found


def _parse(language: Language, source: bytes) -> Node:
    module, _, function = language.grammar.partition(".")
    load_grammar = getattr(import_module("tree_sitter_" + module), function)
    parser = tree_sitter.Parser(tree_sitter.Language(load_grammar()))
    return parser.parse(source).root_node


def _is_leaf(language: Language, node: Node) -> bool:
    """Whether no definition can be inside. After a syntax error, one can be anywhere."""
    return node.type in language.leaves and not node.has_error


def _children(language: Language, parent: _Visit, symbol: Symbol | None) -> list[_Visit]:
    """Those that may be or hold a definition. `symbol` is what the parent itself defines."""
    outer = symbol or parent.outer
    is_local = parent.is_local or parent.node.type in _LOCAL_SCOPES or _is_function(symbol)
    first_row = _first_row(parent) if parent.node.type in _WRAPPERS else None
    children = []
    for child in parent.node.named_children:
        child_type = child.type
        if child_type in _DECORATORS:
            if first_row is None:
                first_row = child.start_point[0]
            continue
        if child.is_extra and not child.is_error:  # a comment
            continue
        if child.named_child_count and not (is_local and _is_leaf(language, child)):
            children.append(_Visit(child, outer, first_row, is_local))
        if child_type != "template_parameter_list":
            first_row = None
    return children


def _definition(visit: _Visit, kind: str) -> Symbol | None:
    node = visit.node
    outer = visit.outer
    if kind == BINDING:
        kind = _kind_of_binding(node, in_function=_is_function(outer))
    if not kind or _only_mentions_type(node):
        return None
    name = names.of_definition(node)
    if not name or _repeats_typedef(name, outer):
        return None
    if kind == "function" and outer and outer.kind in _HAVE_METHODS:
        kind = "method"
    return _symbol(visit, name, kind)


def _only_mentions_type(node: Node) -> bool:
    """As `struct point p;` does."""
    return node.type.endswith("_specifier") and not field(node, "body")


def _repeats_typedef(name: str, outer: Symbol | None) -> bool:
    """As the struct in `typedef struct a {...} a` does."""
    return outer is not None and outer.kind == "type" and outer.name.rpartition(".")[2] == name


def _variables(visit: _Visit) -> list[Symbol]:
    found = [_symbol(visit, name, VARIABLE) for name in names.of_variables(visit.node)]
    return [symbol for symbol in found if symbol]


def _symbol(visit: _Visit, name: str, kind: str) -> Symbol | None:
    qualified = f"{visit.outer.name}.{name}" if visit.outer else name
    if len(qualified) > _NAME_LIMIT:
        return None
    end_row, end_column = visit.node.end_point
    last_line = end_row + 1 if end_column else end_row  # some nodes take in their newline
    return Symbol(qualified, kind, _first_row(visit) + 1, last_line)


def _first_row(visit: _Visit) -> int:
    return visit.node.start_point[0] if visit.first_row is None else visit.first_row


def _is_function(symbol: Symbol | None) -> bool:
    return symbol is not None and symbol.kind in _FUNCTIONS


def _kind_of_binding(binding: Node, in_function: bool) -> str:
    """The kind of definition that JavaScript makes by giving a name to a value; empty if the value is mere data."""
    value = field(binding, "value", "right")
    while value and value.type not in _VALUE_KINDS:
        value = _unwrapped(value, in_function)
    if not value:
        return ""
    if value.type == "object" and (in_function or not _holds_code(value)):
        return ""
    return _VALUE_KINDS[value.type]


def _unwrapped(value: Node, in_function: bool) -> Node | None:
    """The value inside parentheses, a cast, or a call that wraps it."""
    if value.type in _TRANSPARENT:
        return value.named_child(0)
    arguments = field(value, "arguments") if value.type == "call_expression" else None
    if not arguments or not arguments.named_child_count:
        return None
    # `memo(() => ...)` defines a function, but inside one, `items.map(item => ...)` is only a step.
    if in_function and not names.text(field(value, "function")).endswith("useCallback"):
        return None
    first = arguments.named_child(0)
    return first if first and first.type != "object" else None


def _holds_code(value: Node) -> bool:
    for member in value.named_children:
        member_type = (field(member, "value") or member).type
        if member_type == "method_definition" or _VALUE_KINDS.get(member_type) == "function":
            return True
    return False
