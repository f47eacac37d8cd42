"""Group what nodes hear into findings, each one sound heard again and again, and decide when one is an alarm.

Nothing here knows of a store or a model, so `pull` and `detect --alarms` share it. `grouping` matches
`signatures`, and each finding follows the alarm `rule` on its own.
"""
