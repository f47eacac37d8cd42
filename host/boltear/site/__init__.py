"""The workstation's side of the nodes' history. Reading events loads no numerical library.

A `visit` (`pull`, or each turn of the `monitor`) puts a node's records in the `store`, raises `alerts`,
such as a finding's `alarm`, and states the `coverage`. `mqtt` sends the alerts on. `history` and `findings`
read it all back.
"""
