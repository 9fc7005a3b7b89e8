"""Branches, loops and comprehensions. Each path has its own state, and the states are joined where paths meet."""

import ast
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial, reduce

from colsel_lint.code.interpreter import conditions
from colsel_lint.code.interpreter.context import BlockEnd, Exit
from colsel_lint.code.interpreter.expressions import Expressions
from colsel_lint.code.operations import containers, frames, strings
from colsel_lint.code.operations.estimators import holds_models
from colsel_lint.code.state.combine import blend, chosen, flat, leaves
from colsel_lint.code.state.decisions import MAX_RUNS
from colsel_lint.code.state.heap import states_diverge
from colsel_lint.code.state.joining import diverge, either
from colsel_lint.code.state.rows import last_split
from colsel_lint.code.state.traced_values import (
    Entries,
    Items,
    Names,
    Namespace,
    TracedStep,
    Value,
    is_text,
    literal,
    tick,
)

MAX_PASSES = 48  # over the body of the innermost of several nested loops
MAX_REPEATED = 8  # a second pass is made only while the loops around it make fewer than this many
# Expressions after which a loop no longer gets a pass for each item. Items that are numbers seldom change the path.
LOOP_BUDGET, SWEEP_BUDGET = 5_000, 1_000
MAX_COMPARED = 8  # of the paths in a group, with each further path; a chain of `elif`s may have hundreds
NAMES_PER_EXPRESSION = 50  # joining this many names takes as long as one expression

Arm = Callable[[], Value | Exit | None]


class Flow(Expressions):
    passes = 1  # over the current statement, by all the loops around it

    def decide(self, node: ast.If) -> Exit | None:
        """An `if` with all its `elif`s. Arms whose test is known to fail are left out."""
        arms: list[list[ast.stmt]] = []
        tests: list[Value] = []
        rest: list[ast.stmt] = [node]
        while len(rest) == 1 and isinstance(link := rest[0], ast.If):
            test = self.value(link.test)
            known = conditions.truth(test)
            if known is None:
                arms.append(link.body)
                tests.append(test)
            rest = link.body if known else link.orelse
        if not arms:
            return self.block(rest)
        return self.branch([*arms, rest], blend(tests), _Condition(node.test))

    def conditional(self, node: ast.IfExp) -> Value:
        test = self.value(node.test)
        if (known := conditions.truth(test)) is not None:
            return self.value(node.body if known else node.orelse)
        outcomes, _ = self._follow([partial(self.value, node.body), partial(self.value, node.orelse)], Value())
        return self.merge(outcomes, _Condition(node.test)) or Value()

    def branch(self, blocks: Sequence[list[ast.stmt]], test: Value, fork: Hashable) -> Exit | None:
        outcomes, exits = self._follow([partial(self.block, block) for block in blocks], test)
        if Exit.LOOP in exits:  # after `if ...: continue`, the rest of the loop depends on the condition too
            self.journal.control |= _deciding(test)
        return self._go_on(outcomes, exits, fork)

    def attempt(self, node: ast.Try | ast.TryStar) -> Exit | None:
        """A handler is another arm, which starts from the state before the `try`."""
        blocks = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
        outcomes, exits = self._follow([partial(self.block, block) for block in blocks], Value())
        # A handler that only logs the failure offers no other result, and the code after it would fail too.
        outcomes = [outcome for outcome in outcomes if outcome.state] or outcomes[:1]
        early_exit = self._go_on(outcomes, exits, node)
        return self.block(node.finalbody) or early_exit

    def _go_on(self, outcomes: list[BlockEnd], exits: list[Exit], fork: Hashable) -> Exit | None:
        """Join the arms that reach the next statement. If none does, say how the block is left."""
        if not outcomes:
            return Exit.LOOP if Exit.LOOP in exits else Exit.FUNCTION
        self.merge(outcomes, fork)
        return None

    def _follow(self, arms: list[Arm], test: Value) -> tuple[list[BlockEnd], list[Exit]]:
        """Run each arm from the present state, and come back to it. Gives the arms that go on, and how others end."""
        journal = self.journal
        control, outer_arms, shown_before = journal.control, journal.arms, len(journal.shown)
        branch = tick()
        outcomes, exits, shown = [], [], []
        for number, arm in enumerate(arms):
            journal.control, journal.arms = control | _deciding(test), (*outer_arms, (branch, number))
            region = self.heap.enter()
            result = arm()
            if isinstance(result, Exit):
                exits.append(result)
            else:
                outcomes.append(BlockEnd(self.heap.capture(region), result))
            self.heap.undo()
            shown += journal.shown[shown_before:]  # what one arm shows cannot be copied into another
            del journal.shown[shown_before:]
        journal.control, journal.arms = control, outer_arms
        journal.shown += shown
        return outcomes, exits

    def merge(self, outcomes: list[BlockEnd], fork: Hashable) -> Value | None:
        """Join the paths. Where some cannot be joined, go on with one group of them; another run takes the next."""
        groups: list[list[BlockEnd]] = []
        scopes = [thing for outcome in outcomes for thing in outcome.state if isinstance(thing, Namespace)]
        self.effort.spent += sum(len(scope.names) for scope in scopes) // NAMES_PER_EXPRESSION
        for outcome in outcomes:
            group = next((group for group in groups[:MAX_RUNS] if _can_join(group, outcome)), None)
            if group is None:
                groups.append([outcome])
            else:
                group.append(outcome)
        taken = groups[self._choose(fork, len(groups))]
        self.heap.join([outcome.state for outcome in taken])
        values = [outcome.value for outcome in taken if outcome.value]
        return reduce(either, values) if values else None

    def _choose(self, fork: Hashable, arm_count: int) -> int:
        if arm_count == 1:
            return 0
        node = fork.test if isinstance(fork, _Condition) else fork
        site = self.site(node) if isinstance(node, ast.expr | ast.stmt) else None
        return self.journal.decisions.choose(fork, arm_count, site)

    def leave_pass(self) -> Exit:
        """`break` or `continue`"""
        if self.frame.loops:
            region, outcomes = self.frame.loops[-1]
            outcomes.append(BlockEnd(self.heap.capture(region)))
        return Exit.LOOP

    def one_pass(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        region, outcomes = self.heap.enter(), list[BlockEnd]()
        self.frame.loops.append((region, outcomes))
        early_exit = self.block(node.body)
        self.frame.loops.pop()
        if not outcomes:
            self.heap.keep()
            return
        if early_exit is None:
            outcomes.insert(0, BlockEnd(self.heap.capture(region)))
        self.heap.undo()
        self.merge(outcomes, node)

    def loop_while(self, node: ast.While) -> None:
        def body() -> None:
            self.journal.control |= _deciding(self.value(node.test))
            self.one_pass(node)

        self._repeat(body)

    def _repeat(self, body: Callable[[], object]) -> None:
        """One pass, and a second if the first looked at a ranking or score that could steer the next."""
        journal = self.journal
        control, passes = journal.control, self.passes
        events_before = len(journal.shown) + len(journal.scores)
        self.passes *= 2
        body()
        if len(journal.shown) + len(journal.scores) > events_before and passes < MAX_REPEATED:
            journal.control = control
            body()
        journal.control, self.passes = control, passes

    def loop(self, target: ast.expr, iterable: Value, body: Callable[[], object]) -> bool:
        """Returns whether each item had a pass of its own."""
        examples, exact = containers.elements(iterable)
        contents = leaves(Items(items=examples))
        over_folds = any(value.form == "positions" and last_split(value.rows) for value in contents)
        over_models = holds_models(Items(items=examples))
        over_named_things = over_models or any(map(is_text, contents))
        is_sweep = not over_folds and not over_named_things  # over the values of a setting
        control, sweeps, was_over_models = self.journal.control, self.journal.sweeps, self.journal.over_models
        if not over_folds:
            self.journal.over_models = over_models

        def one_item(element: Value) -> None:
            self.assign(target, element)
            body()
            self.journal.control = control

        if is_sweep:
            self.journal.sweeps += 1
        is_short = 0 < len(examples) * self.passes <= MAX_PASSES
        if is_short and (over_folds or len(examples) > 1 or exact):
            has_met_all = self._unroll(examples, one_item, SWEEP_BUDGET if is_sweep else LOOP_BUDGET)
        else:
            with self.journal.looping(iterable):
                element = containers.any_element(iterable)
                self._repeat(lambda: one_item(element))
            has_met_all = False
        self.journal.sweeps, self.journal.over_models = sweeps, was_over_models
        return has_met_all and exact

    def _unroll(self, examples: list[Value], one_item: Callable[[Value], None], budget: int) -> bool:
        """One pass for each item. Past the budget, one more pass stands for all the rest, and the result is False."""
        passes, limit = self.passes, self.effort.spent + budget
        self.passes *= len(examples)
        remaining = list(examples)
        while remaining and self.effort.spent <= limit:
            one_item(remaining.pop(0))
        if remaining:
            one_item(reduce(either, remaining))
        self.passes = passes
        return not remaining

    def comprehend(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        result, keys, iterables = Items(), [], []

        def generate(level: int) -> None:
            if level == len(node.generators):
                if isinstance(node, ast.DictComp):
                    keys.append(self.value(node.key))
                result.items.append(self.value(node.value if isinstance(node, ast.DictComp) else node.elt))
                return
            generator = node.generators[level]

            def body() -> None:
                for test in map(self.value, generator.ifs):
                    known = conditions.truth(test)
                    if known is False:
                        return
                    result.choices |= _deciding(test)
                    result.exact &= known is True
                generate(level + 1)

            iterable = self.value(generator.iter)
            iterables.append(iterable)
            if not iterable.rows:
                result.choices |= iterable.choices
            is_whole = self.loop(generator.target, iterable, body)
            result.exact &= is_whole

        with self.inside(replace(self.frame, scope=Namespace(self.frame.scope))):
            generate(0)
            names = None if isinstance(node, ast.DictComp) else self._remaining_names(node, iterables[0])
        if isinstance(node, ast.DictComp):
            entries = dict(zip(map(literal, keys), result.items, strict=True))
            return Entries(choices=result.choices | blend(keys).choices, entries=entries)
        return chosen(names, flat(result)) if names else result

    def _remaining_names(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, source: Value) -> Names | None:
        """`[name for name in table if name not in others]`, where it matters which columns are among them."""
        names = source if isinstance(source, Names) else frames.names_of(source)
        generator = node.generators[0]
        if not names.present or len(node.generators) > 1 or ast.unparse(node.elt) != ast.unparse(generator.target):
            return None
        tests = (part for test in generator.ifs for part in _all_of(test))
        for test in tests:
            match test:
                case ast.Compare(left=ast.Name(), ops=[ast.NotEq()], comparators=[other]):
                    names = frames.without_names(names, Items(items=[self.value(other)]))
                case ast.Compare(left=ast.Name(), ops=[ast.NotIn()], comparators=[others]):
                    excluded = self.value(others)
                    names = frames.without_names(names, excluded if isinstance(excluded, Items) else Items(exact=False))
                case _:
                    passes = {name: self._passes(name, generator.target, test) for name in sorted(names.present)}
                    present = frozenset(name for name, known in passes.items() if known)
                    absent = frozenset(name for name, known in passes.items() if known is False)
                    names = replace(names, present=present, absent=names.absent | absent)
        return names

    def _passes(self, name: str, variable: ast.expr, test: ast.expr) -> bool | None:
        """The outcome of a test on the text of a name, such as `name.startswith("lag")`."""
        if any(isinstance(node, ast.Subscript) for node in ast.walk(test)):
            return None  # it tests the column's values
        self.assign(variable, strings.spelt(name, []))
        return conditions.truth(self.value(test))


class _Condition:
    """Names a fork by its test, so that two `if`s on one condition go the same way. It is spelt out only if needed."""

    def __init__(self, test: ast.expr) -> None:
        self.test = test

    def __hash__(self) -> int:
        return hash(ast.dump(self.test))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Condition) and ast.dump(self.test) == ast.dump(other.test)


def _all_of(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def _can_join(group: list[BlockEnd], outcome: BlockEnd) -> bool:
    return not any(_diverge(outcome, other) for other in group[:MAX_COMPARED])


def _diverge(a: BlockEnd, b: BlockEnd) -> bool:
    return bool(a.value and b.value and diverge(a.value, b.value)) or states_diverge([a.state, b.state])


def _deciding(test: Value) -> frozenset[TracedStep]:
    """The choices that a condition depends on. A test of the rows themselves chooses no column."""
    whole = flat(test)
    return frozenset(step for step in whole.choices if not (step.inferred and whole.rows))
