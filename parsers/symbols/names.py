"""The name that a node of a syntax tree defines, wherever its grammar keeps it."""

from __future__ import annotations

from tree_sitter import Node

_GENERICS = ("generic_type", "reference_type", "template_function", "template_type")
_RUBY_VARIABLES = ("constant", "scope_resolution", "global_variable", "class_variable")  # the others are local


def field(node: Node, *names: str) -> Node | None:
    """The first of these fields that the node has."""
    for name in names:
        if child := node.child_by_field_name(name):
            return child
    return None


def text(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def of_definition(node: Node) -> str:
    """The name of a function, a type or a module; empty if it has none."""
    if node.type == "export_statement":
        value = field(node, "value")
        own_name = text(field(value, "name")) if value else ""
        return own_name or "default"
    target = field(node, "name", "declarator", "property", "key", "left", "type")
    if target and target.type.endswith("_pattern"):
        return ""
    name = _bare(target)
    if node.type == "assignment_expression":
        name = name.replace(".prototype.", ".")
        return name.removeprefix("this.").removeprefix("module.").removeprefix("exports.")
    if node.type == "destructor_declaration":
        return "~" + name
    receiver = field(node, "receiver")  # of a method in Go
    parameter = receiver.named_child(0) if receiver else None
    if parameter:
        return f"{_bare(field(parameter, 'type'))}.{name}"
    return name


def of_variables(node: Node) -> list[str]:
    """The constants and variables that a declaration defines: two for `int a = 1, b;`."""
    names = [_bare(target) for target in _targets(node)]
    return [name for name in names if name not in ("", "_")]


def _targets(node: Node) -> list[Node]:
    if node.type == "expression_statement":
        return _python_targets(node)
    if node.type == "assignment":
        return [left for left in node.children_by_field_name("left") if left.type in _RUBY_VARIABLES]
    declarators = node.children_by_field_name("declarator")  # in C, C++ and Java
    declarators = declarators or _c_sharp_declarators(node)
    if declarators:
        return [each for each in declarators if _is_variable(node, each)]
    named = node.children_by_field_name("name") or node.children_by_field_name("property")
    return [each for each in named if each.type.endswith("identifier")]


def _c_sharp_declarators(declaration: Node) -> list[Node]:
    for child in declaration.named_children:
        if child.type == "variable_declaration":
            return [each for each in child.named_children if each.type == "variable_declarator"]
    return []


def _python_targets(statement: Node) -> list[Node]:
    """The plain names that are assigned to, also in `a = b = 1` and `a, b = 1, 2`."""
    targets: list[Node] = []
    assignment: Node | None = statement.named_child(0)
    while assignment and assignment.type == "assignment":
        for left in assignment.children_by_field_name("left"):
            targets += left.named_children if left.type in ("pattern_list", "tuple_pattern") else [left]
        assignment = field(assignment, "right")
    return [target for target in targets if target.type == "identifier"]


def _is_variable(declaration: Node, declarator: Node) -> bool:
    """C declares a function, or a variable that is defined elsewhere, in the same way as it defines a variable."""
    if declarator.type in ("init_declarator", "variable_declarator"):
        return True
    storage = [text(child) for child in declaration.named_children if child.type == "storage_class_specifier"]
    if "extern" in storage:
        return False
    if declaration.type == "field_declaration" and "static" not in storage:
        return False  # a struct's member is part of its type
    return not _declares_function(declarator)


def _declares_function(declarator: Node) -> bool:
    """True of `*f(void)`, but not of `(*f)(void)`, which is a pointer."""
    node: Node | None = declarator
    while node and node.type in ("pointer_declarator", "reference_declarator"):
        node = _inner_declarator(node)
    if not node or node.type != "function_declarator":
        return declarator.type == "operator_cast"
    inner = _inner_declarator(node)
    return not inner or inner.type != "parenthesized_declarator"


def _inner_declarator(node: Node) -> Node | None:
    return field(node, "declarator", "type") or next(iter(node.named_children), None)


def _bare(node: Node | None) -> str:
    """A name without the pointers, parameters and type arguments around it: `V.at` for `&V<T>::at(int i)`."""
    parts = []
    while node:
        if node.type == "qualified_identifier":
            scope = field(node, "scope")
            if scope:
                parts.append(text(field(scope, "name") or scope))
            node = field(node, "name")
        elif node.type in _GENERICS:
            node = field(node, "type", "name")
        elif node.type.endswith("_declarator") or node.type == "pointer_type":
            node = _inner_declarator(node)
        else:
            parts.append(_spelling(node))
            break
    return ".".join(filter(None, parts))


def _spelling(node: Node) -> str:
    written = text(node)
    if node.type == "operator_cast":
        written = written.partition("(")[0]
    on_one_line = " ".join(written.split())
    return on_one_line.strip("\"'").replace("::", ".")
