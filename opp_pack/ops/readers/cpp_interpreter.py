"""Follows the plain C++ with which a constructor fills in a builder: constants, helper functions and loops over lists.

A value is a constant, a tuple of values, a `Word`, a `Builder`, or None for what only a compiler could tell.
"""

from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, MutableMapping, Sequence
from copy import deepcopy
from itertools import zip_longest
from typing import NamedTuple, Protocol, runtime_checkable

from opp_pack.engine.model.errors import PackError

from .cpp import Token, Tokens
from .cpp_constants import evaluate
from .cpp_statements import CONTROLS, SCOPES, Statement, find, groups, split, statements

_MAX_STEPS = 1_000_000  # tokens looked at in a file
_MAX_LIST = 10_000
_RUNNING = object()  # what a function has returned before it returns
_MUTATORS = ("push_back", "emplace_back", "insert", "assign", "resize", "erase", "pop_back", "clear")

type _Scope = MutableMapping[str, object]


class Word(NamedTuple):
    """A name that the file does not define, such as DT_FLOAT."""

    text: str


class Argument(NamedTuple):
    value: object
    tokens: Tokens


@runtime_checkable
class Builder(Protocol):
    def call(self, method: Token, arguments: Sequence[Argument]) -> Builder | None:
        """What the method returns, or None if the arguments that it needs are not known."""


class _Function(NamedTuple):
    parameters: list[Tokens]
    initializers: list[Tokens]
    body: Tokens
    outer: _Scope


class Interpreter:
    """One file. `types` makes the builders that it may declare, and `essential` names the methods that add to one."""

    def __init__(self, tokens: Tokens, types: Mapping[str, Callable[[], Builder]], essential: Collection[str]) -> None:
        self._types, self._essential = types, essential
        self._functions: dict[tuple[str, str], _Function] = {}
        self._globals: _Scope = {}
        self._owner, self._steps = "", 0
        self._skipped: list[Tokens] = []
        tokens = _plain(tokens)
        self._mutated = {tokens[n - 2].text for n, token in enumerate(tokens) if token.text in _MUTATORS}
        self._define(tokens, "")

    def construct(self, name: str, this: Builder) -> list[Tokens] | None:
        """Run a class's constructor, and return the code that was skipped although it may add to a builder.

        None if the file does not have that constructor.
        """
        alias = self._globals.get(name)
        owner = alias.text if isinstance(alias, Word) else name
        if (owner, owner) not in self._functions:
            return None
        self._owner, self._skipped = owner, []
        self._call(self._functions[owner, owner], [name], this)
        return self._skipped

    def _define(self, tokens: Tokens, owner: str) -> None:
        for head, body in statements(tokens):
            if body is None:
                self._assign(head, self._globals)
            elif (opener := find(head, "(")) is None:
                at = find(head, *SCOPES)
                self._define(body, head[at + 1].text if at is not None and at + 1 < len(head) else owner)
            else:
                end = next(end for start, end in groups(head) if start == opener)
                colon = find(head[end:], ":")
                initializers = [] if colon is None else split(head[end + colon + 1 :])
                function = _Function(split(head[opener + 1 : end - 1]), initializers, body, self._globals)
                name = head[opener - 1].text
                member_of = head[opener - 3].text if opener > 2 and head[opener - 2].text == "::" else owner
                self._functions[member_of, name] = self._functions["", name] = function

    def _function(self, name: str) -> _Function | None:
        return self._functions.get((self._owner, name)) or self._functions.get(("", name))

    def _call(self, function: _Function, values: Sequence[object], this: object) -> object:
        scope: _Scope = ChainMap({"this": this, "return": _RUNNING}, function.outer)
        for number, parameter in enumerate(function.parameters):
            equals = find(parameter, "=")
            default = None if equals is None else self._value(parameter[equals + 1 :], scope)
            scope[_declared_name(parameter[:equals])] = values[number] if number < len(values) else default
        for initializer in function.initializers:
            if self._function(initializer[0].text):
                self._value(initializer, scope)
        self._count(function.body)
        self._run(function.body, scope)
        return None if scope["return"] is _RUNNING else scope["return"]

    def _count(self, tokens: Tokens) -> None:
        self._steps += len(tokens)
        if self._steps > _MAX_STEPS:
            raise PackError("the constructor runs for too long to be followed", where=tokens[0].where)

    def _run(self, tokens: Tokens, scope: _Scope) -> None:
        for statement in statements(tokens):
            head, body = statement
            if scope["return"] is not _RUNNING:
                break
            if head and head[0].text in CONTROLS:
                self._control(statement, scope)
            elif body is not None:
                self._run(body, scope)
            elif head[0].text == "return":
                scope["return"] = self._value(head[1:], scope)
            elif not self._assign(head, scope) and (len(head) == 1 or self._value(head, scope) is None):
                self._skip(head, scope)

    def _control(self, statement: Statement, scope: _Scope) -> None:
        head, body = statement
        clause = head[2:-1]
        if head[0].text == "for" and body is not None and (colon := find(clause, ":")):
            items = self._value(clause[colon + 1 :], scope)
            if type(items) is tuple and not any(token.text in ("break", "continue") for token in body):
                for item in items:
                    self._count([*head, *body])
                    scope[_declared_name(clause[:colon])] = item
                    self._run(body, scope)
                return
        self._skip([*head, *(body or ())], scope)

    def _skip(self, tokens: Tokens, scope: _Scope, is_statement: bool = True) -> None:
        """Pass over code that cannot be followed. What it assigns or returns is then unknown."""
        first = tokens[0].text if tokens else ""
        matters = is_statement and first.isupper() and "LOG" not in first  # a macro may hold anything
        for token, following in zip_longest(tokens, tokens[1:]):
            word, after = token.text, following.text if following else ";"
            function = self._function(word) if after == "(" else None
            matters |= any(each.text in self._essential for each in (token, *(function.body if function else ())))
            matters |= after != "." and isinstance(scope.get(word), Builder)
            if after != ";" if word == "return" else after in ("=", "[") and word in scope:
                scope[word] = None
        if matters:
            self._skipped.append(tokens)

    def _assign(self, tokens: Tokens, scope: _Scope) -> bool:
        """Carry out `TYPE name = value`, `TYPE name{...}` and the like. False for any other statement."""
        equals = find(tokens, "=")
        end = find(tokens, "(", "{", ".") if equals is None else equals
        declarator = tokens[:end]
        if not declarator or (equals is None and (len(declarator) < 2 or find(declarator, "::") is not None)):
            return False
        name, kind = _declared_name(declarator), [token.text for token in declarator]
        value: object = None
        if equals is not None and (function := _lambda(tokens[equals + 1 :], scope)):
            self._functions[self._owner, name] = function
        elif equals is not None:
            value = self._value(tokens[equals + 1 :], scope)
            if value is None and scope is not self._globals:
                self._skip(tokens[equals + 1 :], scope, is_statement=False)
            if isinstance(value, Builder) and "&" not in kind and "*" not in kind:
                value = deepcopy(value)
        elif made := next((self._types[word] for word in kind if word in self._types), None):
            value = made()
        elif end is not None and len(list(groups(tokens[end:]))) == 1:
            value = self._constructed(kind, tokens[end:], scope)
        element = "[" in kind and kind[0] == name
        scope[name] = None if name in self._mutated or element else value
        return True

    def _value(self, tokens: Tokens, scope: _Scope) -> object:
        self._count(tokens)
        if not tokens:
            return None
        if tokens[0].text in ("*", "&"):
            return self._value(tokens[1:], scope)
        if len(tokens) == 1 and tokens[0].kind == "name" and tokens[0].text not in ("true", "false"):
            return scope.get(tokens[0].text, Word(tokens[0].text))
        parts = [tokens[start:end] for start, end in groups(tokens)]
        words = [part[0].text for part in parts]
        if words[0] in self._types:
            return self._types[words[0]]()
        if "." in words or (words[1:] == ["("] and (self._function(words[0]) or words[0] in self._essential)):
            return self._chain(parts, scope)
        if words[-1] in ("(", "{") and (len(words) <= 2 or words[1] == "<"):
            return self._constructed(words[:-1], parts[-1], scope)
        constant = evaluate(tokens)
        return constant.value if constant else None

    def _constructed(self, kind: Sequence[str], bracket: Tokens, scope: _Scope) -> object:
        arguments = split(bracket[1:-1])
        values = tuple(self._value(argument, scope) for argument in arguments)
        is_list = not kind or not {"vector", "array", "initializer_list", "["}.isdisjoint(kind)
        if is_list and bracket[0].text == "{":
            return values
        match values:
            case (int(length), item) if is_list and length <= _MAX_LIST:
                return (item,) * length
            case (_, _) if is_list and [token.text for token in arguments[0][1:3]] == [".", "begin"]:
                return self._value(arguments[0][:1], scope)
            case (value,) if (type(value) is tuple or not kind) if is_list else _is_conversion(kind):
                return value
        return () if is_list and not values else None

    def _chain(self, parts: list[Tokens], scope: _Scope) -> object:
        """`first.Second(a).Third(b)`, where the first link may be a call too."""
        target = scope.get("this")
        if parts[1:] and parts[1][0].text == ".":
            target, parts = self._value(parts[0], scope), parts[2:]
        while parts:
            if len(parts) < 2 or parts[1][0].text != "(" or (parts[2:] and parts[2][0].text != "."):
                return None
            method = parts[0][0]
            arguments = [Argument(self._value(each, scope), each) for each in split(parts[1][1:-1])]
            if target is scope.get("this") and (function := self._function(method.text)):
                result = self._call(function, [argument.value for argument in arguments], target)
                target = Word(method.text) if result is None else result
            elif isinstance(target, Builder):
                target = target.call(method, arguments)
            elif type(target) is tuple and method.text == "size":
                target = len(target)
            else:
                return None
            parts = parts[3:]
        return target


def _plain(tokens: Tokens) -> list[Token]:
    """Without preprocessor lines and the namespaces of the libraries, and with `.` for `->`."""
    plain: list[Token] = []
    for token in tokens:
        before = plain[-1].text if plain else ""
        if token.text == ">" and before == "-" and not token.after_gap:
            plain[-1] = plain[-1]._replace(text=".")
        elif token.text == "::" and before in ("std", "ge", "ops", "DataType", "Format", "Option", "FollowType"):
            plain.pop()
        elif token.kind != "directive":
            plain.append(token)
    return plain


def _lambda(tokens: Tokens, scope: _Scope) -> _Function | None:
    parts = [tokens[start:end] for start, end in groups(tokens)]
    if len(parts) < 3 or [part[0].text for part in (*parts[:2], parts[-1])] != ["[", "(", "{"]:
        return None
    return _Function(split(parts[1][1:-1]), [], parts[-1][1:-1], scope)


def _declared_name(declarator: Tokens) -> str:
    names = [token.text for token in declarator[: find(declarator, "[")] if token.kind == "name"]
    return names[-1] if names else ""


def _is_conversion(kind: Sequence[str]) -> bool:
    """A cast or a variable's initial value, and not the call of a function from another file."""
    return len(kind) > 1 or kind[0] in ("int", "int32_t", "int64_t", "float", "double", "bool", "string")
