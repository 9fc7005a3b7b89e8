"""PyTorch: data sets and their batches, and networks that a loop of the user's trains."""

from dataclasses import replace

from colsel_lint.code.operations import estimators, scoring
from colsel_lint.code.operations.indexing import Slice, pick_rows
from colsel_lint.code.state.combine import as_table, blend, flat
from colsel_lint.code.state.journal import Call, ForwardPass
from colsel_lint.code.state.traced_values import Estimator, Function, Instance, Items, Value

SAME_NETWORK = frozenset({"to", "cuda", "cpu", "train", "eval", "float", "double"})


def batches(call: Call) -> Value:
    """A data set is the tuple of its arrays, and each batch of a loader stands for all of its rows."""
    if call.name == "TensorDataset":
        return Items(items=list(call.args))
    if call.name == "SubsetRandomSampler":
        return call.arg(0, "indices") or Value()
    arrays = arrays_of(call.arg(0, "dataset") or Value(), call)
    if call.name == "Subset":
        return _at(arrays, call.arg(1, "indices") or Value())
    sampler = call.arg(3, "sampler")
    if sampler and sampler.form == "positions":
        arrays = _at(arrays, sampler)
    return Items(items=[arrays], exact=False)


def _at(arrays: Value, positions: Value) -> Value:
    if isinstance(arrays, Items):
        return Items(items=[pick_rows(flat(array), positions) for array in arrays.items])
    return pick_rows(flat(arrays), positions)


def arrays_of(dataset: Value, call: Call) -> Value:
    getter = dataset.attributes.get("__getitem__") if isinstance(dataset, Instance) else None
    return call.invoke(replace(getter, bound=(dataset,)), [Slice()]) if isinstance(getter, Function) else dataset


def forward(network: Estimator, call: Call) -> Value:
    if not call.args:
        return Value()
    data = as_table(call.args[0])
    output = estimators.predict(network, call) if network.training else Value(data.rows)
    call.journal.last_forward = ForwardPass(network, data, output.prediction)
    return output


def loss(call: Call) -> Value:
    """`criterion(output, target)`. On held-out rows it is a score."""
    journal = call.journal
    if journal.last_forward and len(call.args) > 1:
        journal.last_forward = journal.last_forward._replace(target=flat(call.args[1]))
    return scoring.metric(call, call.operands()) if blend(call.operands()).prediction else Value(form="number")


def backward(call: Call) -> Value:
    """`loss.backward()` shows that the latest pass trained the network, and that its loss was no score."""
    journal, last = call.journal, call.journal.last_forward
    if last:
        if last.prediction:
            last.prediction.scored = True
            journal.scores = [score for score in journal.scores if score.time < last.prediction.time]
        estimators.learn(last.network, last.data, last.target, call)
    return Value()
