"""Files as people save them, and files that are too much."""

import json

import pytest

from colsel_lint.code.tracer import Tracer
from colsel_lint.errors import InputError

LOAD = 'import pandas as pd\nX = pd.read_csv("a.csv")\ny = X.pop("y")\n'
SELECT = "X = SelectKBest().fit_transform(X, y)\n"
SCORE = "cross_val_score(Ridge(), X, y)\n"


def trace_file(path, named=False):
    return Tracer(lambda file: file.name).workflow(path, named=named)


def script(folder, code, encoding="utf-8", **options):
    (folder / "a.py").write_bytes(code.encode(encoding))
    return trace_file(folder / "a.py", **options)


def notebook(folder, *sources, metadata=None, **options):
    cells = [{"cell_type": "markdown", "source": "# Title"}]
    cells += [{"cell_type": "code", "source": source.splitlines(keepends=True), "outputs": []} for source in sources]
    (folder / "a.ipynb").write_text(json.dumps({"cells": cells, "metadata": metadata or {}}))
    return trace_file(folder / "a.ipynb", **options)


def leaks(workflow):
    return [fit for evaluation in workflow.evaluations for fit in evaluation.exposed]


def test_both_places_have_a_cell_a_line_and_an_excerpt(tmp_path):
    (evaluation,) = notebook(tmp_path, LOAD, "%%time\n" + SELECT, "!ls\n%time " + SCORE).evaluations
    fitted, scored = evaluation.exposed[0].location, evaluation.location
    assert (fitted.cell, fitted.line, fitted.excerpt) == (3, 2, SELECT.strip())
    assert (scored.cell, scored.line, scored.excerpt) == (4, 2, "%time " + SCORE.strip())


@pytest.mark.parametrize(
    "noise",
    [
        "print 'a', X\n",
        "if X: print 'a %s' % (\n  X)\n",
        "try: pass\nexcept ValueError, e: raise ValueError, 'x'\n",
        "n = 10L if 1 <> 2 else 007\n",
        "if X:\n\tn = 1\n        n = 2\n",
        "!pip install x\n%matplotlib inline\nX.head?\nfiles = !ls\n",
        "pip install pandas\n",
        "path = 'C:\\Users\\a'\n",
        "n = (5\n% 2)\n",
        'print(f"{X["a"].mean()} {X["b"]}")\n',
        "type Pair[T] = tuple[T, T]\ndef first[T: (list[int], str)](pair: T): pass\nclass Box[T]: pass\n",
    ],
)
def test_other_dialects_keep_their_line_numbers(tmp_path, noise):
    workflow = script(tmp_path, LOAD + noise + SELECT + SCORE)
    assert [fit.location.line for fit in leaks(workflow)] == [4 + noise.count("\n")]
    assert workflow.not_checked == ()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("cp1252", "\n"), ("utf-8", "\r")])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    code = ("# café\n" + LOAD + SELECT + SCORE).replace("\n", newline)
    assert [fit.location.line for fit in leaks(script(tmp_path, code, encoding))] == [5]


def test_exported_cell_magic(tmp_path):
    code = LOAD + f"get_ipython().run_cell_magic('time', '', {SELECT!r})\n" + SCORE
    assert [fit.location.line for fit in leaks(script(tmp_path, code))] == [4]


def test_a_broken_cell_is_named_and_the_rest_is_read(tmp_path):
    workflow = notebook(tmp_path, LOAD, "oops(]", "%%R\nx <- 1", "  " + SELECT, SCORE)
    assert len(leaks(workflow)) == 1
    assert workflow.not_checked[0].startswith("cell 3, line 1 does not parse")
    assert workflow.not_checked[1] == "cell 4 is handed to %%R"


def test_a_broken_assignment_forgets_the_older_value(tmp_path):
    assert leaks(script(tmp_path, LOAD + SELECT + "X = fresh(]\n" + SCORE)) == []


def test_format_3(tmp_path):
    cells = [{"cell_type": "code", "input": [LOAD, SELECT, SCORE]}]
    (tmp_path / "a.ipynb").write_text(json.dumps({"worksheets": [{"cells": cells}]}))
    assert len(leaks(trace_file(tmp_path / "a.ipynb"))) == 1


def test_another_kernel_is_not_an_error(tmp_path):
    workflow = notebook(tmp_path, "x <- 1", metadata={"kernelspec": {"language": "R"}}, named=True)
    assert workflow.not_checked == ("the notebook's language is R, not Python",)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.ipynb", b"{", "not valid JSON"),
        ("a.ipynb", b"[]", "structure of a Jupyter notebook"),
        ("a.ipynb", b'{"cells": [{"cell_type": "code", "source": 1}]}', "structure of a Jupyter notebook"),
        ("a.py", b"import os\nnot Python at all\n", "line 2 does not parse"),
        ("a.py", "x = 1".encode("utf-16"), "not UTF-8 text"),
        ("a.py", b"x = 1\n" * 400_000, "limit of 2 MB"),
        ("a.py", b"x = y" + b".z()" * 50_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_an_error_only_if_it_was_named(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    assert reason in trace_file(tmp_path / name).not_checked[0]
    with pytest.raises(InputError, match=reason):
        trace_file(tmp_path / name, named=True)


@pytest.mark.parametrize(
    ("tail", "reason"),
    [
        ("".join(f"def f{i}(x):\n    f{i + 1}(x)\n" for i in range(30)) + "f0(X)\n", "20 calls deep"),
        ("X = X" + " + X" * 900, "nested too deeply"),
        ("X, b = train_test_split(X)\n" * 50, "40 splits within splits"),
        ("Ridge().fit(X, y)\n" * 10_100, "10,000 fits"),
        ("print(X, y, X, y, X, y, X, y)\n" * 7_000, "60,000 expressions"),
    ],
    ids=range(5),
)
def test_a_limit_is_stated_and_earlier_findings_stand(tmp_path, monkeypatch, tail, reason):
    monkeypatch.setattr("colsel_lint.code.stages.MAX_EXPRESSIONS", 60_000)
    workflow = script(tmp_path, LOAD + SELECT + SCORE + tail)
    assert any(reason in line for line in workflow.not_checked)
    assert len(leaks(workflow)) == 1


def test_odd_code_is_followed_without_a_crash(tmp_path):
    looped = "a = []\na.append(a)\nb = [a, X] if input() else [a, y]\nimport joblib\njoblib.dump(b, 'f')\n"
    bare_calls = "X.shift()\nX.assign()\nX.drop()\nX.groupby().agg()\ntrain_test_split()\n'{9}'.format()\n"
    missing = "from ....... import x\nclass A(A): pass\nsuper().f()\nyaml.safe_load(open('\\0.json'))\n"
    assert len(leaks(script(tmp_path, LOAD + looped + bare_calls + missing + SELECT + SCORE))) == 1


def test_nothing_is_run(tmp_path):
    witness = tmp_path / "witness"
    workflow = script(tmp_path, f"open({str(witness)!r}, 'w').write('ran')\n" + LOAD + SELECT + SCORE)
    assert leaks(workflow)
    assert not witness.exists()


def test_keys_survive_edits_elsewhere(tmp_path):
    plain = leaks(script(tmp_path, LOAD + SELECT + SCORE))
    edited = leaks(script(tmp_path, "def other(a, b):\n    SelectKBest().fit(a, b)\n" + LOAD + SELECT + SCORE))
    assert [fit.key for fit in plain] == [fit.key for fit in edited] == ["<module>:SelectKBest:1"]


def test_an_elimination_by_hand_is_one_fault(tmp_path):
    rounds = "".join(f"sm.OLS(y, X[{list('abcd'[:n])}]).fit().summary()\n" for n in (4, 3, 2, 1))
    assert [fit.location.line for fit in leaks(script(tmp_path, LOAD + rounds))] == [7]


@pytest.mark.parametrize(
    ("cv", "split"), [("5", "random"), ("GroupKFold()", "group"), ("TimeSeriesSplit()", "time"), ("mine", None)]
)
def test_how_the_rows_were_split(tmp_path, cv, split):
    assert script(tmp_path, LOAD + f"cross_val_score(Ridge(), X, y, cv={cv})").evaluations[0].split == split


def test_waivers(tmp_path):
    code = (
        "a = f(\n    1,  # colsel-lint: ignore[selection-leak, unnested-search] a demonstration\n)\n"
        "# colsel-lint: ignore[preprocessing-leak] the next line\n"
        "for i in a:\n    b = '# colsel-lint: ignore[selection-leak] only text'\n"
    )
    assert [(w.rule, w.reason, w.lines) for w in script(tmp_path, code).waivers] == [
        ("selection-leak", "a demonstration", (1, 3)),
        ("unnested-search", "a demonstration", (1, 3)),
        ("preprocessing-leak", "the next line", (5, 5)),
    ]


@pytest.mark.parametrize("comment", ["ignore", "ignore[selection-leak]", "ignore[] because", "ignore[a] - "])
def test_a_waiver_needs_a_rule_and_a_reason(tmp_path, comment):
    with pytest.raises(InputError, match=r"a\.py:2: a waiver names its rule"):
        script(tmp_path, f"\nx = 1  # colsel-lint: {comment}\n")
