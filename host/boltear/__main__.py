"""`python -m boltear`."""

from boltear.cli import main

main()
