"""Branches, loops and comprehensions."""

import ast
from abc import abstractmethod
from collections.abc import Callable
from enum import Enum

from colsel_lint.code import conditions, containers
from colsel_lint.code.combine import blend, either, flat, leaves
from colsel_lint.code.expressions import Evaluator
from colsel_lint.code.rows import last_split
from colsel_lint.code.values import (
    Entries,
    Estimator,
    Items,
    Scope,
    Step,
    Value,
    literal,
)

MAX_PASSES = 48  # over the body of the innermost of several nested loops


class Exit(Enum):
    """How a block is left early."""

    LOOP = 1
    FUNCTION = 2


class Flow(Evaluator):
    passes = 1  # over the current statement, by all the loops around it

    @abstractmethod
    def block(self, statements: list[ast.stmt]) -> Exit | None: ...

    def decide(self, node: ast.If) -> Exit | None:
        test = self.value(node.test)
        if (known := conditions.truth(test)) is not None:
            return self.block(node.body if known else node.orelse)
        return self.branch([node.body, node.orelse], test)

    def branch(self, branches: list[list[ast.stmt]], test: Value) -> Exit | None:
        before, control = self.scope.names, self.journal.control
        deciding = control | _deciding(test)
        outcomes, exits = [], []
        for branch in branches:
            self.scope.names, self.journal.control = dict(before), deciding
            self.budget -= len(before) // 50
            exits.append(self.block(branch))
            if exits[-1] is not Exit.FUNCTION:
                outcomes.append(self.scope.names)
        merged = outcomes[0] if outcomes else before
        for names in outcomes[1:]:
            for name, value in names.items():
                if merged.setdefault(name, value) is not value:
                    merged[name] = either(merged[name], value)
        self.scope.names = merged
        # After `if ...: continue`, the rest of the loop depends on the condition too.
        self.journal.control = deciding if Exit.LOOP in exits else control
        return min(exits, key=lambda left: left.value if left else 0)

    def loop_while(self, node: ast.While) -> None:
        def body() -> None:
            self.journal.control |= _deciding(self.value(node.test))
            self.block(node.body)

        self._repeat(body)

    def _repeat(self, body: Callable[[], object]) -> None:
        """One pass, and a second if the first looked at a ranking or score that could steer the next."""
        journal = self.journal
        control, passes, looked = journal.control, self.passes, len(journal.shown) + len(journal.scores)
        self.passes *= 2
        body()
        if len(journal.shown) + len(journal.scores) > looked and passes < 8:
            journal.control = control
            body()
        journal.control, self.passes = control, passes

    def loop(self, target: ast.expr, iterable: Value, body: Callable[[], object]) -> bool:
        """Returns whether each item had a pass of its own."""
        examples, exact = containers.elements(iterable)
        unrolled = bool(examples) and len(examples) * self.passes <= MAX_PASSES
        inside = leaves(Items(items=examples))
        over_folds = any(value.form == "positions" and last_split(value.rows) for value in inside)
        sweep = not over_folds and not any(isinstance(v, Estimator) or isinstance(literal(v), str) for v in inside)
        control, passes = self.journal.control, self.passes

        def one_pass(element: Value) -> None:
            self.assign(target, element)
            body()
            self.journal.control = control

        self.journal.sweeps += sweep
        if unrolled and (over_folds or len(examples) > 1 or exact):
            self.passes *= len(examples)
            for example in examples:
                one_pass(example)
            self.passes = passes
        else:
            element = containers.any_element(iterable)
            self._repeat(lambda: one_pass(element))
        self.journal.sweeps -= sweep
        return unrolled and exact

    def comprehend(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        result, keys = Items(), []

        def generate(level: int) -> None:
            if level == len(node.generators):
                if isinstance(node, ast.DictComp):
                    keys.append(self.value(node.key))
                result.items.append(self.value(node.value if isinstance(node, ast.DictComp) else node.elt))
                return
            generator = node.generators[level]

            def body() -> None:
                for condition in generator.ifs:
                    result.choices |= _deciding(self.value(condition))
                generate(level + 1)

            iterable = self.value(generator.iter)
            result.choices |= iterable.choices if not iterable.rows else frozenset()
            result.exact &= self.loop(generator.target, iterable, body) and not generator.ifs

        outer = self.scope
        self.scope = Scope(outer)
        generate(0)
        self.scope = outer
        if isinstance(node, ast.DictComp):
            entries = dict(zip(map(literal, keys), result.items, strict=True))
            return Entries(choices=result.choices | blend(keys).choices, entries=entries)
        return result


def _deciding(test: Value) -> frozenset[Step]:
    """The choices that a condition depends on. A test of the rows themselves chooses no column."""
    whole = flat(test)
    return frozenset(step for step in whole.choices if not (step.inferred and whole.rows))
