"""`python -m colsel_lint`."""

from colsel_lint.cli.main import main

if __name__ == "__main__":
    main()
