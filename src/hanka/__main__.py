"""`python -m hanka`."""

from hanka.cli.main import main

main()
