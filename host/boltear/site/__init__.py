"""The workstation's side of the nodes' history. Only its report loads a numerical library.

A `visit` (`pull`, or each turn of the `monitor`) puts a node's records in the `store`, raises `alerts` by
the `alarm` rule, and states the `coverage`. `mqtt` sends the alerts on, and `history` reads it all back.
"""
