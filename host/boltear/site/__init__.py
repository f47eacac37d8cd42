"""The workstation's side of the nodes' history. Only its report loads a numerical library.

A visit (`pull`, or each turn of the `monitor`) takes records in (`intake`), dates them (`settling`,
`clock`), raises alerts (`judging`, `alarm`) and states the `coverage`. `history` reads it all back.
"""
