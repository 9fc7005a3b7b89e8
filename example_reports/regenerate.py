"""Writes the examples' tables and reports, signs the healthy one, and draws the README's picture."""

import argparse
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import tables

from colsel_lint.cli.main import cli
from colsel_lint.report.pdf import PangoMissing, load_weasyprint

HERE = Path(__file__).resolve().parent
REVIEWER = "model-risk@example.org"

# Each example's title, what is audited, and the table that is made for it.
EXAMPLES = {
    "deliveries": ("Delivery times", "colsel.toml", ("deliveries.csv", tables.deliveries)),
    "breast_cancer": ("Breast cancer diagnosis", "colsel.toml", ("breast_cancer.csv", tables.breast_cancer)),
    "genes": ("Response from gene expression", "colsel.toml", ("expression.csv", tables.genes)),
    "notebook": ("Customer churn notebook", "churn.ipynb", None),
    "healthy": ("Energy use of homes", "colsel.toml", ("buildings.csv", tables.buildings)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="EXAMPLE", help=f"of {', '.join(EXAMPLES)}; by default all")
    parser.add_argument("--into", type=Path, default=HERE, help="write to this folder, and leave the checkout alone")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(EXAMPLES):
        parser.error(f"no such example: {', '.join(sorted(unknown))}")
    try:
        load_weasyprint()
        outputs, advice = ["audit.html", "audit.pdf"], None
    except PangoMissing as error:
        outputs, advice = ["audit.html"], f"No PDF was written: {error}"
    for name in arguments.names or EXAMPLES:
        folder = arguments.into / name
        # Away from the checkout, where the trace would take this script for the stage that writes the table.
        with TemporaryDirectory() as scratch:
            shutil.copytree(HERE / name, scratch, dirs_exist_ok=True, ignore=shutil.ignore_patterns("audit.*"))
            with chdir(scratch):
                write(name, outputs)
            folder.mkdir(parents=True, exist_ok=True)
            for file in filter(Path.is_file, Path(scratch).iterdir()):
                shutil.copyfile(file, folder / file.name)
        print(*(f"Wrote {folder / output}" for output in outputs), sep="\n")
    if advice:
        print(advice)
    elif arguments.into == HERE and not arguments.names:
        picture(HERE / "deliveries" / "audit.pdf", HERE.parent / "docs" / "report.png")


def write(name: str, outputs: list[str]) -> None:
    title, audited, table = EXAMPLES[name]
    if table:
        path, make = table
        make().to_csv(path, index=False, lineterminator="\n")
    signed = name == "healthy"
    files = [*outputs, "audit.json"] if signed else outputs
    run("report", audited, "--title", title, "--quiet", *(f"--output={file}" for file in files))
    if signed:
        sign(outputs)


def sign(reports: list[str]) -> None:
    """With a key that is thrown away. Only its public half is kept, in allowed_signers."""
    with TemporaryDirectory() as folder:
        key = Path(folder, "key")
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "example", "-f", key], check=True)
        Path("allowed_signers").write_text(f"{REVIEWER} {key.with_suffix('.pub').read_text()}")
        decision = ["--decision", "approve", "--condition", "Audit again when the data are refreshed"]
        run(
            "sign", "audit.json", "--reviewer", REVIEWER, *decision, f"--key={key}", *(f"--report={r}" for r in reports)
        )
    run("verify", "audit.signoff.json", "--allowed-signers", "allowed_signers")


def picture(pdf: Path, png: Path) -> None:
    """The first two pages side by side, for the README."""
    from PIL import Image

    if not shutil.which("pdftoppm"):
        print(f"{png.name} was left as it is: it needs pdftoppm (poppler-utils)")
        return
    with TemporaryDirectory() as folder:
        subprocess.run(["pdftoppm", "-png", "-r", "110", "-l", "2", pdf, Path(folder, "page")], check=True)
        left, right = (Image.open(path).convert("RGB") for path in sorted(Path(folder).iterdir()))
    gap = 14
    sheet = Image.new("RGB", (2 * left.width + 3 * gap, left.height + 2 * gap), "#d5dae0")
    sheet.paste(left, (gap, gap))
    sheet.paste(right, (left.width + 2 * gap, gap))
    sheet.quantize(256, Image.Quantize.MAXCOVERAGE).save(png, optimize=True)
    print(f"Wrote {png}")


def run(*arguments: str) -> None:
    try:
        cli(arguments, prog_name="colsel-lint")
    except SystemExit as stop:
        if stop.code:
            raise


if __name__ == "__main__":
    main()
