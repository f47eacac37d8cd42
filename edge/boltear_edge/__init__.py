"""The node: listening loop, event log, link service, and one small file per board."""
