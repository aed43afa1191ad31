"""What overlapping packages must do to a prefix, written without the engine: a stack of layers for each path."""

from dataclasses import dataclass, field

USER, STOCK = "user", "stock"


class Refused(Exception):
    pass


@dataclass
class Layer:
    content: str
    holders: set
    edit: str | None = None  # what a user has made of a configurable file


@dataclass
class Kept:
    version: int | None
    covering: set = field(default_factory=set)
    covered: dict = field(default_factory=dict)


class Model:
    def __init__(self, trees):
        """`trees[name][version]` is `{path: content}`. Names that end in .ini are configurable."""
        self.trees, self.stacks, self.installed, self.kept = trees, {}, {}, {}

    def tree(self):
        return {path: stack[-1].edit or stack[-1].content for path, stack in self.stacks.items() if stack}

    def write(self, path, text):
        stack = self.stacks.setdefault(path, [])
        if not stack or stack[-1].holders == {USER}:
            stack[-1:] = [Layer(text, {USER}, text if stack and stack[-1].edit else None)]
        else:
            stack[-1].edit = text

    def install(self, versions, overwrite):
        before = dict(self.installed)
        kept = {name: self._position(name) for name in versions}
        displacing = self._change(versions, overwrite)
        for name, version in versions.items():
            if name in before and before[name] != version:
                self.kept[name] = kept[name]
            elif name not in before and name in displacing:
                self.kept[name] = Kept(None)

    def uninstall(self, names):
        self._require(names, self.installed)
        self._change(dict.fromkeys(names))
        for name in names:
            self.kept.pop(name, None)

    def rollback(self, names):
        self._require(names, self.kept)
        kept = {name: self.kept.pop(name) for name in names}
        self._change({name: each.version for name, each in kept.items()}, kept=kept)

    def _require(self, names, known):
        if not set(names) <= set(known):
            raise Refused

    def _files(self, name, version):
        return {} if version is None else self.trees[name][version]

    def _position(self, name):
        kept = Kept(self.installed.get(name))
        for path, stack in self.stacks.items():
            for depth, layer in enumerate(stack):
                if name in layer.holders:
                    kept.covering |= {path} if depth else set()
                    kept.covered[path] = {holder for above in stack[depth + 1 :] for holder in above.holders}
        return kept

    def _change(self, versions, overwrite=False, kept=None):
        displacing = set()
        names = {
            name: (self._files(name, self.installed.get(name)), self._files(name, to)) for name, to in versions.items()
        }
        for path in {path for old, new in names.values() for path in (*old, *new)}:
            wanted = {name: new.get(path) for name, (old, new) in names.items() if path in old or path in new}
            displacing |= self._change_path(path, wanted, set(versions), overwrite, kept or {})
        self.installed = {name: version for name, version in (self.installed | versions).items() if version is not None}
        return displacing

    def _change_path(self, path, wanted, changing, overwrite, kept):
        stack = self.stacks.setdefault(path, [])
        visible, size = stack[-1] if stack else None, len(stack)
        depth = {holder: number for number, layer in enumerate(stack) for holder in layer.holders}
        under = {name: {h for h, at in depth.items() if at < depth.get(name, 0)} for name in wanted}
        for name in [name for name in wanted if name in depth]:
            layer = stack[depth[name]]
            under[name] |= {USER} if layer is visible else set()
            above = {holder for holder, at in depth.items() if at > depth[name]} - changing
            was_covered = name in kept and kept[name].covered.get(path)
            if layer.content == wanted[name] and ((above or not was_covered) if kept else not above):
                del wanted[name]
        for layer in stack:
            had, layer.holders = layer.holders, layer.holders - wanted.keys()
            if had != layer.holders and layer.holders <= {USER} and layer.edit:
                layer.content, layer.holders = layer.edit, {USER}
        stack[:] = [layer for layer in stack if layer.holders]
        for name in sorted((name for name in wanted if wanted[name]), key=lambda name: depth.get(name, size)):
            back = kept.get(name, Kept(None))
            self._arrive(
                stack,
                path,
                name,
                wanted[name],
                overwrite or path in back.covering,
                under[name],
                back.covered.get(path, set()),
            )
        while len(stack) > 1 and stack[-1].holders == {USER} and (stack[-1].edit or stack[-2].holders == {USER}):
            below = stack.pop(-2)  # an edit stays where it is, and a package's file takes it on
            if below.holders != {USER}:
                stack[-1] = Layer(below.content, below.holders, stack[-1].edit)
        for layer in stack:
            if layer.edit == layer.content and layer.holders != {USER}:  # nothing tells it from the shipped file
                layer.edit = None
        return stack[-1].holders & wanted.keys() if any(layer is visible for layer in stack[:-1]) else set()

    def _arrive(self, stack, path, name, content, overwrite, under, beneath):
        top = stack[-1] if stack else None
        if top and top.content == content:
            top.holders |= {name}
        elif over := [depth for depth, layer in enumerate(stack) if layer.holders & beneath]:
            self._arrive(lower := stack[: over[0]], path, name, content, True, set(), set())
            stack[: over[0]] = lower
        elif top and top.holders == {USER} and path.endswith(".ini") and (top.edit or USER not in under):
            top.content, top.holders, top.edit = content, {name}, top.content
        elif not top or overwrite or top.holders <= under:
            stack.append(Layer(content, {name}))
        else:
            raise Refused
