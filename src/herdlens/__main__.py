"""`python -m herdlens`."""

from herdlens.cli import main

if __name__ == "__main__":
    main()
