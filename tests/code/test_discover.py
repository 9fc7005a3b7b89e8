import subprocess

from support import need_program

from colsel_lint.code.discover import find_files


def plant(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def found(folder):
    return sorted(path.relative_to(folder).as_posix() for path in find_files(folder, ["*.py", "*.ipynb"]))


def test_agrees_with_git(tmp_path):
    git = [need_program("git"), "-C", tmp_path, "-c", "core.excludesFile="]
    subprocess.run([*git, "init", "-q"], check=True)
    names = ["a.py", "top.py", "src/top.py", "src/old_a.py", "src/old_b.py", "out/a.py", "src/out/b.py", "src/x/y/z.py"]
    plant(tmp_path, dict.fromkeys(names, ""))
    plant(
        tmp_path, {".gitignore": "/top.py\nold_*\nout/\n!out/a.py\nbad\\\n", "src/.gitignore": "!old_b.py\nx/**/z.py"}
    )
    listed = subprocess.check_output([*git, "ls-files", "--others", "--exclude-standard", "*.py"], text=True).split()
    assert found(tmp_path) == sorted(listed) == ["a.py", "src/old_b.py", "src/top.py"]
    assert found(tmp_path / "src") == ["old_b.py", "top.py"]
    assert found(tmp_path / "out") == ["a.py"]


def test_skips_environments_checkpoints_and_links_to_folders(tmp_path):
    names = ["A.IPYNB", "env/pyvenv.cfg", "env/a.py", "c/conda-meta/h", "c/a.py", ".ipynb_checkpoints/a.ipynb", "a.csv"]
    plant(tmp_path, dict.fromkeys(names, ""))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert found(tmp_path) == ["A.IPYNB"]
