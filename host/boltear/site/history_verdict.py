"""The sentences that open a report, in which "no rattle heard" can be told from "not listening"."""

import math
from collections.abc import Sequence
from datetime import tzinfo

from boltear.errors import some_of
from boltear.site.history_totals import WELL_COVERED, NodeTotals
from boltear.site.store.events import Filter
from boltear.site.times import count_text, duration_text, local_text, share_text

_STALE_S = 60  # a monitor stores each contact within half of it
_NAMES = 8


def headline(totals: Sequence[NodeTotals], only: Filter) -> str:
    events = count_text(sum(each.events for each in totals), "event")
    if faint_s := sum(each.faint.seconds for each in totals):
        events += f" and {duration_text(faint_s)} of faint rattling"
    listened_s = sum(each.listened_s for each in totals)
    if alarmed := [each.node.name for each in totals if each.alarms]:
        count = count_text(sum(each.alarms for each in totals), "alarm")
        return f"{count}, at {some_of(alarmed, _NAMES, '; ')}. {events} in all."
    if any(each.events for each in totals):
        return f"{events}, and no new alarm, in {duration_text(listened_s)} of listening."
    if any(each.unlisted_s for each in totals):
        return "Rattling was heard in or near this period, in events that have not ended or were lost."
    if any(each.faint.rattle_s for each in totals):
        return f"Only faint rattling, and no new alarm, in {duration_text(listened_s)} of listening."
    if any(each.is_rattling for each in totals):
        return "No event has ended, but a node was rattling at its last contact."
    if any(each.may_lack_faint for each in totals):
        return "No event is stored, but a node dropped records that may have been faint rattling."
    if any("storage" in each.node.faults for each in totals):
        return "No event is stored, but a node with a storage fault may have heard some that it cannot save."
    if listened_s:
        return f"No {' or '.join(only.labels) or 'rattle'} heard in {duration_text(listened_s)} of listening."
    return "No listening is known in this period, so it says nothing about the joints."


def cautions(totals: Sequence[NodeTotals], only: Filter, zone: tzinfo) -> list[str]:
    """Each is a sentence that lists the nodes it is true of."""
    found: dict[str, list[str]] = {}
    for each in totals:
        node, is_new = each.node, each.since_utc > only.since_utc > -math.inf
        for sentence, detail in {
            "Still rattling at the last contact": each.is_rattling
            and f"for {duration_text(node.ongoing_s or 0)}",
            "Gone quiet, and may not be listening": node.quiet
            and each.is_latest
            and f"since {local_text(node.contact_utc, zone)}",
            "Faults at the last contact": each.is_latest and ", ".join(node.faults),
            f"Known to have listened for less than {share_text(WELL_COVERED)} of the time": each.is_patchy
            and share_text(each.listened_share or 0),
            "Nothing is known after the last contact": each.unvisited_s > _STALE_S
            and not node.quiet
            and f"the last {duration_text(each.unvisited_s)}",
            "Rattling in events that were lost, and not counted here": not node.ongoing_s
            and each.unlisted_s
            and duration_text(each.unlisted_s),
            "Any faint rattling may be missing here": each.may_lack_faint and "it dropped signatures",
            "Counted only from when their records begin": is_new
            and each.period_s
            and local_text(each.since_utc, zone),
            "Their records begin after this period": is_new
            and not each.period_s
            and f"last contact {local_text(node.contact_utc, zone)}",
        }.items():
            found.setdefault(sentence, []).extend([f"{node.name} ({detail})"] if detail else [])
    return [f"{sentence}: {some_of(names, _NAMES, '; ')}." for sentence, names in found.items() if names]
